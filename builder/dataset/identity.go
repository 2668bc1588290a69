package dataset

import (
	"context"
	"math/rand/v2"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// ID identifies a sample by its values, whatever its file is called.
type ID uint64

// Place returns a number in 0..1 that only the identity and the seed decide.
// Splits are ranges of it, so adding samples moves none.
func (id ID) Place(seed uint64) float64 {
	return rand.New(rand.NewPCG(uint64(id), seed^placeStream)).Float64()
}

// Identify reads every sample, and returns the set with their identities, which
// its subsets keep. It is nil if s is.
func (s *Set) Identify(ctx context.Context, threads int) (*Set, error) {
	if s == nil {
		return nil, nil
	}
	known := s.Subset(linalg.Indices(s.Len()))
	return known, s.each(ctx, parallel.New(threads), func(_, i int, values []float32) {
		id := ID(xxhash.Sum64(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values))))
		known.samples[i].id, known.samples[i].family = id, id
	})
}

// each visits the samples' values on all threads.
func (s *Set) each(ctx context.Context, pool *parallel.Pool, visit func(part, i int, values []float32)) error {
	buffers := make([][]float32, pool.Threads())
	return pool.Try(s.Len(), func(part, i int) error {
		buffers[part] = pixels.Sized(buffers[part], s.SampleSize())
		if err := s.Read(i, buffers[part]); err != nil {
			return err
		}
		visit(part, i, buffers[part])
		return ctx.Err()
	})
}

// ID returns the identity of sample i, or zero before [Set.Identify].
func (s *Set) ID(i int) ID { return s.samples[i].id }

// Family returns what sample i shares with its copies and, after
// [Set.FindFamilies], with its near copies: the least of their identities.
func (s *Set) Family(i int) ID { return s.samples[i].family }

// Without returns the samples that have no copy in the other sets. All must be identified.
func (s *Set) Without(others ...*Set) *Set {
	known := map[ID]bool{}
	for _, other := range others {
		for i := range other.Len() {
			known[other.ID(i)] = true
		}
	}
	return s.Filter(func(i int) bool { return !known[s.ID(i)] })
}

// Independent returns the number of unrelated samples that would measure an
// error as precisely as these do, given their families (Kish's effective size).
func (s *Set) Independent() float64 {
	sizes, squares := map[ID]float64{}, 0.0
	for i := range s.Len() {
		if s.ID(i) == 0 {
			return float64(s.Len())
		}
		squares += 2*sizes[s.Family(i)] + 1
		sizes[s.Family(i)]++
	}
	return float64(s.Len()) * float64(s.Len()) / max(squares, 1)
}

// Hold splits an identified, labelled set: it holds out the families whose
// [ID.Place] lies below share. A class that would have nothing left keeps one.
func (s *Set) Hold(share float64, seed uint64) (kept, held *Set) {
	last := map[int]ID{}
	for i := range s.Len() {
		if family, ok := last[s.Label(i)]; !ok || s.Family(i).Place(seed) > family.Place(seed) {
			last[s.Label(i)] = s.Family(i)
		}
	}
	needed := map[ID]bool{}
	for _, family := range last {
		needed[family] = true
	}
	out := make([]bool, s.Len())
	for i := range out {
		out[i] = s.Family(i).Place(seed) < share && !needed[s.Family(i)]
	}
	held, kept = s.partition(out)
	return kept, held
}
