// Package format1 reads what the first stored format left to be worked out from
// the data: it kept no identities, only seeds and fingerprints.
package format1

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta/internal/memory"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// Split is how a model's test set was drawn, if it was.
type Split struct {
	Limit   int    `json:"limit"`
	Seed    uint64 `json:"split_seed"`
	HeldOut string `json:"held_out"`
}

// SplitOf is empty for all other models.
func SplitOf(m *graph.Model) (s Split) {
	if m != nil {
		_ = json.Unmarshal([]byte(m.Metadata["wtaonnx.recipe"]), &s) // other tools' models have none
	}
	return s
}

func holdOut(labelled *dataset.Set, seed uint64) (kept, test *dataset.Set) {
	return labelled.Split(min(0.2, 5000/float64(labelled.Len())), seed)
}

// Divide repeats the division of a run, whose validation set had the given size and share.
func Divide(ctx context.Context, data *dataset.Data, opts recipe.Options, validated int,
	share float64) (_ *dataset.Division, fingerprint string, err error) {
	d, rest, more := &dataset.Division{Train: data.Train, Val: data.Val, Test: data.Test}, data.Unlabeled,
		opts.Unlabeled
	for _, set := range []**dataset.Set{&d.Train, &d.Val, &d.Test, &rest, &more} {
		if *set, err = (*set).Identify(ctx, opts.Threads); err != nil {
			return nil, "", err
		}
	}
	if d.Test.Len() == 0 {
		d.SplitSeed = &opts.Seed
		if old := SplitOf(opts.From); old.HeldOut != "" {
			d.SplitSeed = &old.Seed
		}
		d.Train, d.Test = holdOut(d.Train, *d.SplitSeed)
	}
	d.Pool = d.Train.WithoutLabels().Join(rest)
	d.Pool = d.Pool.Join(more.Without(d.Pool, d.Val, d.Test))
	if opts.Labels > 0 {
		d.Val = nil
		d.Train, _, err = d.Train.Draw(opts.Labels, opts.Seed)
	}
	if validated == 0 {
		d.Val = nil
	} else if d.Val.Len() == 0 {
		d.Train, d.Val = d.Train.Split(share, opts.Seed)
	}
	if err == nil {
		fingerprint, err = Fingerprint(ctx, d.Train, d.Val, d.Test, d.Pool)
	}
	return d, fingerprint, err
}

func mix(hash uint64, word uint32) uint64 {
	hash = (hash ^ uint64(word)) * 0x9e3779b97f4a7c15
	return hash<<29 | hash>>35
}

// Fingerprint covers each sample's label and values.
func Fingerprint(ctx context.Context, sets ...*dataset.Set) (string, error) {
	total := uint64(1)
	var values []float32
	for _, set := range sets {
		total = mix(total, uint32(set.Len()))
		for i := range set.Len() {
			values = slices.Grow(values[:0], set.SampleSize())[:set.SampleSize()]
			if err := cmp.Or(set.Read(i, values), ctx.Err()); err != nil {
				return "", err
			}
			hash := mix(1, uint32(set.Label(i)))
			for _, v := range values {
				hash = mix(hash, math.Float32bits(v))
			}
			total = mix(mix(total, uint32(hash)), uint32(hash>>32))
		}
	}
	return fmt.Sprintf("%016x", total), nil
}

// Remember gives a model of the first format, whose test set was drawn, the memory
// of having learned from the rest of the data, if that is unchanged or has only gained files.
// The labelled samples were read from path, if that is not empty, with the given options.
func Remember(ctx context.Context, m *graph.Model, labelled *dataset.Set, path string, reading dataset.Options,
	note func(string)) error {
	split := SplitOf(m)
	if split.HeldOut == "" || labelled.Len() == 0 {
		return nil
	}
	asFirstRead := labelled
	if reading.FirstDecoders = true; path != "" {
		// What cannot be read that way is not what the model learned from.
		if data, err := dataset.Open(ctx, path, reading); err == nil {
			defer data.Close()
			asFirstRead = cmp.Or(data.Train, labelled)
		}
	}
	for earlier := range history(asFirstRead) {
		kept, test := holdOut(earlier, split.Seed)
		if found, err := Fingerprint(ctx, test.WithoutLabels()); err != nil {
			return err
		} else if found == split.HeldOut {
			if asFirstRead != labelled {
				kept = namesakes(labelled, kept)
			}
			kept, err := kept.Identify(ctx, 0)
			return cmp.Or(err, memory.Memory{Labelled: dataset.Ledger{}.With(kept), SplitSeed: &split.Seed}.Store(m))
		}
	}
	note("the model is from a version that kept no list of its samples: if it learned from any of these, they " +
		"flatter it")
	return nil
}

// namesakes returns the samples of a set whose names are in another.
func namesakes(set, other *dataset.Set) *dataset.Set {
	names := map[string]bool{}
	for i := range other.Len() {
		names[other.Name(i)] = true
	}
	return set.Filter(func(i int) bool { return names[set.Name(i)] })
}

// history yields a set, and then what it held before each of the longest pauses between the arrivals of its files.
func history(set *dataset.Set) iter.Seq[*dataset.Set] {
	const mostPauses = 20
	return func(yield func(*dataset.Set) bool) {
		if !yield(set) {
			return
		}
		written := make([]int64, set.Len())
		for i := range written {
			if info, err := os.Stat(set.Name(i)); err == nil {
				written[i] = info.ModTime().UnixNano()
			}
		}
		times := slices.Compact(slices.Sorted(slices.Values(written)))
		pauses := linalg.Indices(len(times) - 1)
		slices.SortStableFunc(pauses, func(a, b int) int {
			return cmp.Compare(times[b+1]-times[b], times[a+1]-times[a])
		})
		for _, pause := range pauses[:min(len(pauses), mostPauses)] {
			if !yield(set.Filter(func(i int) bool { return written[i] <= times[pause] })) {
				return
			}
		}
	}
}
