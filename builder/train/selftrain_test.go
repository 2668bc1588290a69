package train

import "testing"

func TestGuessesUndoALeaning(t *testing.T) {
	// Half the samples are of each class, but the model leans to the first.
	var rows [][]float32
	for i := range 100 {
		p := 0.9 - 0.006*float32(i)
		rows = append(rows, []float32{p, 1 - p})
	}
	for _, g := range surest(rows, 0, 1) {
		if g.Class != g.Sample/50 && (g.Sample < 47 || g.Sample > 53) {
			t.Fatalf("sample %d gets the class %d", g.Sample, g.Class)
		}
	}
}

func TestGuessesLeaveARareClassRareButHeard(t *testing.T) {
	var rows [][]float32
	for i := range 100 {
		p := 0.99 - 0.001*float32(i)
		if i >= 90 {
			p = 0.05
		}
		rows = append(rows, []float32{p, 1 - p})
	}
	var counts [2]int
	for _, g := range surest(rows, 0, 0.5) {
		if counts[g.Class]++; g.Class != g.Sample/90 || g.Class == 0 && g.Sample >= 45 {
			t.Fatalf("sample %d is kept, with the class %d", g.Sample, g.Class)
		}
	}
	if counts != [2]int{45, 25} {
		t.Errorf("the classes get %v turns", counts)
	}
}
