package kernel

import (
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// dice draws the shapes and values of one case.
type dice struct{ *rand.Rand }

func (d dice) size(most int) int { return 1 + d.IntN(most) }

// floats also fills the slack, where it serves as guard values: kernels may
// read it, but must not let it count or change it.
func (d dice) floats(n int) []float32 {
	v := Alloc[float32](n)
	for i := range v[:n+slack] {
		v[:n+slack][i] = float32(d.NormFloat64())
	}
	return v
}

func (d dice) offsets(n, below int) Offsets {
	return NewOffsets(n, func(int) int { return d.IntN(below) })
}

func guarded(v []float32) []float32 { return v[:len(v)+slack] }

// agreesWithTwin runs random cases on every tier and compares the results.
func agreesWithTwin(t *testing.T, compute func(d dice) []float32) {
	on := func(tier *Tier, seed uint64) []float32 {
		defer tier.Use()()
		return compute(dice{rand.New(rand.NewPCG(seed, 1))})
	}
	for seed := range uint64(100) {
		want := on(&portable, seed)
		for _, tier := range vectorTiers() {
			if err := testenv.Close(on(tier, seed), want, 1e-5); err != nil {
				t.Fatalf("%s, seed %d: %v", tier.Name, seed, err)
			}
		}
	}
}

func TestProductMatchesItsFormula(t *testing.T) {
	for _, tier := range Tiers() {
		restore := tier.Use()
		for seed := range uint64(100) {
			d := dice{rand.New(rand.NewPCG(seed, 2))}
			m, k, n := d.size(20), d.size(40), d.size(110)
			if seed%10 == 0 {
				k += 2 * depthBlock
			}
			p := Product{C: Rows(d.floats(m*(n+3)), n+3), A: d.floats(200 + n), Rows: d.offsets(m, 100),
				Cols: d.offsets(k, 100),
				B:    new(Panels), FirstRow: 2, Add: d.IntN(2) == 0, Channelwise: d.IntN(3) == 0}
			b, bias := d.floats(k*n), make([]float32, n)
			if d.IntN(2) == 0 {
				bias = d.floats(n)
				p.Bias = bias
			}
			limits := Unbounded
			if d.IntN(2) == 0 {
				deviation := float32(math.Sqrt(float64(k)))
				limits, p.Range = Range{-deviation, 2 * deviation}, &limits
			}
			p.B.Resize(k+2, n)
			p.B.Pack(2, k, Rows(b, n))
			want := slices.Clone(guarded(p.C.Data))
			for i := range m {
				for j := range n {
					sum := float64(bias[j]) + float64(want[i*(n+3)+j])*float64(boolToInt(p.Add))
					for l := range k {
						sum += float64(p.A[p.Rows.At(i)+p.Cols.At(l)+j*boolToInt(p.Channelwise)]) * float64(b[l*n+j])
					}
					want[i*(n+3)+j] = limits.clamp(float32(sum))
				}
			}
			p.Run()
			if err := testenv.Close(guarded(p.C.Data), want, 1e-5); err != nil {
				t.Errorf("%s, seed %d: %v", tier.Name, seed, err)
			}
		}
		restore()
	}
}

func TestElementwise(t *testing.T) {
	for m, twin := range twins {
		t.Run(twin.name, func(t *testing.T) {
			agreesWithTwin(t, func(d dice) []float32 {
				size := Size{d.size(5), d.size(50)}
				operands := make([]Matrix, twin.operands)
				for i := range operands {
					stride := []int{0, size.Cols, size.Cols + 3}[d.IntN(3)]
					operands[i] = Rows(d.floats(size.Rows*stride+size.Cols), stride)
				}
				s := scalars{-0.5, 0.9, 0.8, 0.2, 0.01, -0.1, 0.99, 0.001}
				if rooted, ok := map[mapping]int{mapAdam: 3, mapRoot: 1, mapRootGrad: 1}[mapping(m)]; ok {
					for i, v := range operands[rooted].Data {
						operands[rooted].Data[i] = v * v
					}
				}
				mapping(m).run(size, s, operands...)
				var all []float32
				for _, o := range operands {
					all = append(all, guarded(o.Data)...)
				}
				return all
			})
		})
	}
}

func TestClampPassesNaN(t *testing.T) {
	for _, tier := range Tiers() {
		restore := tier.Use()
		v := []float32{float32(math.NaN())}
		Clamp(Flat(1), Row(v), Row(v), Range{0, 6})
		if !math.IsNaN(float64(v[0])) {
			t.Errorf("%s turned NaN into %v", tier.Name, v[0])
		}
		restore()
	}
}

func TestSparse(t *testing.T) {
	agreesWithTwin(t, func(d dice) []float32 {
		m, n, runs, length := d.size(9), d.size(40), d.size(5), d.size(70)
		dense, tags, possible := d.floats(m*n), make([]int32, m*n), d.offsets(3, 20)
		for i := range dense {
			dense[i], tags[i] = max(dense[i], 0), possible.at[d.IntN(3)]
		}
		dst, src := d.floats(200+length), d.floats(220+length)
		f := NewFootprint(d.offsets(runs, 100), d.offsets(runs, 100), length)
		var s Sparse
		s.Fill(dense, tags, d.offsets(n, 100), possible)
		s.Gather(dst, d.offsets(m, 100), src, f)
		s.FillTagged(dense, tags, d.offsets(n, 100), possible.At(1))
		s.Gather(dst, d.offsets(m, 100), src, f)
		return guarded(dst)
	})
}

func TestMaxPool(t *testing.T) {
	agreesWithTwin(t, func(d dice) []float32 {
		m, n, area := d.size(9), d.size(40), d.size(9)
		p := MaxPool{d.offsets(area, 6), Strided(area, 1), n, Range{0, 1.5}}
		dst, winners, src := d.floats(m*n), make([]int32, m*n+slack), d.floats(60+n)
		p.Run(dst, winners, src, d.offsets(m, 50))
		bare := d.floats(m * n)
		p.Run(bare, nil, src, d.offsets(m, 50))
		return slices.Concat(guarded(dst), guarded(bare), asFloats(winners))
	})
}

func asFloats(v []int32) (floats []float32) {
	for _, i := range v {
		floats = append(floats, float32(i))
	}
	return floats
}

func TestArgMax(t *testing.T) {
	agreesWithTwin(t, func(d dice) []float32 {
		m, n := d.size(9), 16*d.size(5)
		winners, best, scores := make([]int32, m), d.floats(m), d.floats(m*n)
		for i, s := range scores {
			scores[i] = float32(math.Round(float64(s))) // makes ties
		}
		ArgMax(winners, best, scores, n, d.IntN(2) == 0)
		return slices.Concat(guarded(best), asFloats(winners))
	})
}

func TestTranspose(t *testing.T) {
	agreesWithTwin(t, func(d dice) []float32 {
		s := Size{d.size(30), d.size(300)}
		dst := d.floats(s.Cols * (s.Rows + 2))
		Transpose(s, Rows(dst, s.Rows+2), Rows(d.floats(s.Rows*(s.Cols+1)), s.Cols+1))
		return guarded(dst)
	})
}

func TestTransforms(t *testing.T) {
	agreesWithTwin(t, func(d dice) []float32 {
		tiles, n := d.size(4), 16*d.size(3)
		dst := Tiles{d.floats(tiles * 64 * n), Strided(tiles, n), 8 * tiles * n, tiles * n}
		Transform(d.IntN(len(transforms))).Apply(dst, Tiles{d.floats(250 + n), d.offsets(tiles, 50), 23, 5}, n)
		return guarded(dst.Data)
	})
}

func TestUnknownTierIsAnError(t *testing.T) {
	if _, err := choose("sse"); err == nil || !strings.Contains(err.Error(), `"sse"`) {
		t.Errorf("got %v", err)
	}
	if tier, err := choose("Go"); err != nil || tier != &portable {
		t.Errorf("got %v, %v", tier, err)
	}
}

// The generator's allocator would silently take AVX-512's extra registers.
func TestAVX2UsesOnlyItsOwnRegisters(t *testing.T) {
	source, err := os.ReadFile("kernels_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	foreign := regexp.MustCompile(`\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b`)
	for _, routine := range strings.Split(string(source), "\nTEXT ")[1:] {
		name, _, _ := strings.Cut(routine, "(")
		if register := foreign.FindString(routine); register != "" && !strings.HasSuffix(name, "AVX512") {
			t.Errorf("%s uses %s", name, register)
		}
	}
}

// Using one of these goes unnoticed on Linux, and crashes on macOS or Windows.
func TestNEONLeavesReservedRegistersAlone(t *testing.T) {
	source, err := os.ReadFile("kernels_arm64.s")
	if err != nil {
		t.Fatal(err)
	}
	if register := regexp.MustCompile(`\bR(18|2[7-9]|3\d)\b`).Find(source); register != nil {
		t.Errorf("%s is used", register)
	}
}

// A table cut short by Head still holds the later offsets, which need not lie in A.
func TestProductReadsOnlyItsOwnRows(t *testing.T) {
	for _, tier := range Tiers() {
		restore := tier.Use()
		p := Product{C: Row(Alloc[float32](1)), A: []float32{3}, Rows: Strided(8, math.MaxInt32/8).Head(1),
			Cols: Strided(1, 1), B: new(Panels)}
		p.B.Resize(1, 1)
		p.B.Pack(0, 1, Row([]float32{2}))
		if p.Run(); p.C.Data[0] != 6 {
			t.Errorf("%s: 3·2 is %v", tier.Name, p.C.Data[0])
		}
		restore()
	}
}

func TestResample(t *testing.T) {
	agreesWithTwin(t, func(d dice) []float32 {
		size, channels, n := Size{d.size(4), d.size(4)}, d.size(9), d.size(30)
		dst, places := d.floats(n*channels), d.floats(2*n)
		Scale(places, 3, places)
		places[d.IntN(2*n)] = float32(math.NaN())
		Resample(dst, places, d.floats(size.Rows*size.Cols*channels), size, channels)
		return guarded(dst)
	})
}

func TestToUnitGivesExactQuotients(t *testing.T) {
	pixels, want := make([]byte, 259), make([]float32, 259+slack)
	for i := range pixels {
		pixels[i], want[i] = byte(i), float32(float64(byte(i))/255)
	}
	for _, tier := range Tiers() {
		restore, got := tier.Use(), Alloc[float32](len(pixels))
		if ToUnit(got, pixels); !slices.Equal(guarded(got), want) {
			t.Errorf("%s: got %v", tier.Name, got)
		}
		restore()
	}
}
