package dataset

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Changed returns a view of the set in which each sample has one random change, decided by the seed.
func (s *Set) Changed(a Augment, seed uint64) *Set {
	changed, source := s.Subset(linalg.Indices(s.Len())), &view{s, a, seed}
	for i := range changed.samples {
		changed.samples[i].source, changed.samples[i].index = source, int32(i)
	}
	return changed
}

type view struct {
	*Set
	change Augment
	seed   uint64
}

var viewBuffers = sync.Pool{New: func() any { return new([]float32) }}

func (v *view) Read(i int, dst []float32) error {
	plain := viewBuffers.Get().(*[]float32)
	defer viewBuffers.Put(plain)
	err := v.Set.Read(i, kernel.Grow(plain, len(dst)))
	// A draw that changes nothing, as half of all mirrorings do, is made again.
	random := rand.New(rand.NewPCG(v.seed, uint64(i)))
	for range 8 {
		if v.change.Apply(dst, *plain, v.Shape, random); !slices.Equal(dst, *plain) {
			break
		}
	}
	return err
}
