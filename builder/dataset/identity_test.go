package dataset

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// frames returns scenes of noise, each filmed several times, a pixel further along and with fresh grain.
func frames(t *testing.T, scenes, each int) *Set {
	const side = 24
	var values []float32
	var labels []int
	for scene := range scenes {
		random, wide := rand.New(rand.NewPCG(1, uint64(scene))), make([]float32, side*(side+each))
		for i := range wide {
			wide[i] = random.Float32()
		}
		for i := range each * side * side {
			frame, y, x := i/(side*side), i/side%side, i%side
			values = append(values, wide[y*(side+each)+x+frame]+0.02*float32(random.NormFloat64()))
		}
		labels = append(labels, slices.Repeat([]int{scene % 2}, each)...)
	}
	s, err := New(&Floats{values, side * side}, []int{1, side, side}, labels, []string{"a", "b"}).Identify(t.Context(),
		2)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNearCopiesStayOnOneSide(t *testing.T) {
	s, uniform, err := frames(t, 100, 5).FindFamilies(t.Context(), 2)
	if err != nil || uniform != nil || s.Independent() != 100 {
		t.Fatalf("100 scenes count as %v (%v, %v)", s.Independent(), uniform, err)
	}
	kept, held := s.Hold(0.2, 1)
	unlike, err := kept.Unlike(t.Context(), 2, held)
	if held.Len() < 50 || held.Len() > 150 || err != nil || unlike.Len() != kept.Len() {
		t.Errorf("%d are held out, and %d of the other %d are unlike them (%v)", held.Len(), unlike.Len(), kept.Len(),
			err)
	}
	if unlike, _ = s.Unlike(t.Context(), 2, held); unlike.Len() != kept.Len() {
		t.Errorf("%d of all are unlike those held out, want %d", unlike.Len(), kept.Len())
	}
	if s, uniform, _ = frames(t, 2, 5).FindFamilies(t.Context(), 2); len(uniform) != 2 || s.Independent() != 10 {
		t.Errorf("with one scene a class, %v are uniform and there are %v families", uniform, s.Independent())
	}
}

func TestAddingSamplesMovesNone(t *testing.T) {
	all := frames(t, 400, 1)
	_, after := all.Hold(0.2, 3)
	kept, held := all.Subset(linalg.Indices(400)[70:]).Hold(0.2, 3)
	if held.Len() == 0 || held.Without(after).Len() != 0 || kept.Without(after).Len() != kept.Len() {
		t.Errorf("of %d held and %d kept, %d and %d moved", held.Len(), kept.Len(), held.Without(after).Len(),
			kept.Len()-kept.Without(after).Len())
	}
}

func TestLedgerIsSmallAndKnowsItsOwn(t *testing.T) {
	const n = 100_000
	random, s := rand.New(rand.NewPCG(1, 1)), &Set{samples: make([]sample, 2*n)}
	for i := range s.samples {
		s.samples[i].id = ID(random.Uint64())
	}
	own := linalg.Indices(n)
	text, _ := json.Marshal(Ledger{}.With(s.Subset(own[:300])).With(s.Subset(own)))
	var l Ledger
	if err := json.Unmarshal(text, &l); err != nil || len(text) > 5*n {
		t.Fatalf("%d bytes, %v", len(text), err)
	}
	known := l.lookup()
	if found := s.Filter(func(i int) bool { return known(s.ID(i)) }); found.Len() > n+2 ||
		s.Subset(own).Without(found).Len() > 0 {
		t.Errorf("it knows %d samples of %d", found.Len(), n)
	}
}

func TestPickedSamplesAreNeverHeldOut(t *testing.T) {
	names, table := make([]string, 200), "file,label,chosen\n"
	chosen := []string{"picked", "Picked", "alike", "random", ""}
	for i := range names {
		names[i] = fmt.Sprint(i, ".png")
		table += fmt.Sprintf("%s,%d,%s\n", names[i], i%2, chosen[i%5])
	}
	data := mustOpen(t, with(tree(names...), "labels.csv", table).Write(t), Options{})
	v, err := data.Divide(t.Context(), DivideOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if random := data.Train.Filter(data.Train.Random).Len(); random != 80 || v.Test.Len() < 25 || v.Test.Len() > 55 {
		t.Errorf("%d of 200 labels are random, and %d held out", random, v.Test.Len())
	}
	for i := range v.Test.Len() {
		if !strings.ContainsAny(v.Test.Name(i)[len(v.Test.Name(i))-len("0.png"):], "3489") {
			t.Errorf("%s was picked, and is held out", v.Test.Name(i))
		}
	}
}
