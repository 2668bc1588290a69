package experiment

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

func mix(hash uint64, word uint32) uint64 {
	hash = (hash ^ uint64(word)) * 0x9e3779b97f4a7c15
	return hash<<29 | hash>>35
}

// sampleHashes covers each sample's label and values.
func sampleHashes(ctx context.Context, threads int, set *dataset.Set) ([]uint64, error) {
	pool := parallel.New(threads)
	hashes, buffers := make([]uint64, set.Len()), make([][]float32, pool.Threads())
	return hashes, pool.Try(set.Len(), func(part, i int) error {
		if buffers[part] == nil {
			buffers[part] = make([]float32, set.SampleSize())
		}
		err, hash := set.Read(i, buffers[part]), mix(1, uint32(set.Label(i)))
		for _, v := range buffers[part] {
			hash = mix(hash, math.Float32bits(v))
		}
		hashes[i] = hash
		return errors.Join(err, ctx.Err())
	})
}

// fingerprint changes whenever a sample or a label in the sets does.
func fingerprint(ctx context.Context, threads int, sets ...*dataset.Set) (string, error) {
	total := uint64(1)
	for _, set := range sets {
		hashes, err := sampleHashes(ctx, threads, set)
		if err != nil {
			return "", err
		}
		total = mix(total, uint32(set.Len()))
		for _, hash := range hashes {
			total = mix(mix(total, uint32(hash)), uint32(hash>>32))
		}
	}
	return fmt.Sprintf("%016x", total), nil
}

// without returns the unlabelled samples that are in none of the other sets.
func without(ctx context.Context, threads int, unlabelled *dataset.Set, others ...*dataset.Set) (*dataset.Set, error) {
	known := map[uint64]bool{}
	for _, set := range others {
		if set.Len() == 0 {
			continue
		}
		hashes, err := sampleHashes(ctx, threads, set.WithoutLabels())
		if err != nil {
			return nil, err
		}
		for _, hash := range hashes {
			known[hash] = true
		}
	}
	hashes, err := sampleHashes(ctx, threads, unlabelled)
	var kept []int
	for i, hash := range hashes {
		if !known[hash] {
			kept = append(kept, i)
		}
	}
	return unlabelled.Subset(kept), err
}
