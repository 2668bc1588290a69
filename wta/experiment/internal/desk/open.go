// Package desk is where labelling happens: it joins the samples, their embedding
// and the table of labels, picks what to label next, and takes the answers.
package desk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/labelfile"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// MostSamples bounds the samples that are offered, and again the others that are learned from for having a label.
const MostSamples = 20_000

// Options are the settings of [Open]. Env's Note and Progress must be set.
type Options struct {
	// Model gives the embedding, if it is not nil.
	Model *graph.Model
	recipe.Env
}

// Open embeds the samples of data that are not held out, and copies the labels that the table lacks into it.
func Open(ctx context.Context, data *dataset.Data, table *labelfile.File, opts Options) (*Desk, error) {
	pool, err := data.Pool().Identify(ctx, opts.Threads)
	if err != nil {
		return nil, err
	}
	if pool.Len() < 2 {
		return nil, errors.New("it takes at least two samples outside the validation and test splits")
	}
	d := &Desk{ctx: ctx, table: table, skipped: map[int]bool{}, trusted: map[int]string{}}
	if d.files, err = listFiles(table.Path(), pool); err != nil {
		return nil, err
	}
	imports := d.imports(data.Train, pool, opts.Seed)
	heldOut, err := cmp.Or(data.Val, pool.Subset(nil)).Join(data.Test).Identify(ctx, opts.Threads)
	if err != nil {
		return nil, err
	}
	if d.choose(pool.Without(heldOut), imports, opts); d.samples.Len() < 2 {
		return nil, errors.New("the samples are all copies of one, or of those that are held out")
	}
	e, err := opts.embed(ctx, d.samples)
	if err == nil {
		d.learner, err = embedding.Env{Threads: opts.Threads}.NewLearner(ctx, e.Rows, e.Families, opts.Seed)
	}
	if err == nil {
		_, _, err = table.Refresh()
	}
	if err == nil && imports != nil {
		_, err = table.Apply(imports)
		opts.note("copying the %d labels that the data has into %s; --ignore-labels passes over them",
			len(imports), table.Path())
	}
	if err != nil {
		return nil, err
	}
	return d, d.read()
}

func (o Options) note(format string, args ...any) { o.Note(fmt.Sprintf(format, args...)) }

// imports returns the labels of files that the table does not list, shuffled. Labelled is the start of the pool.
func (d *Desk) imports(labelled, pool *dataset.Set, seed uint64) (changes []labelfile.Change) {
	if labelled.Len() == 0 || labelled.Len() == pool.Len() && labelled.CheckClasses() != nil {
		return nil // one folder that holds everything is no class
	}
	listed := map[dataset.ID]bool{}
	for _, row := range d.table.Rows() {
		listed[d.files.find(row.File)] = true
	}
	for _, i := range dataset.NewOrder(labelled.Len(), seed).Batch(0, labelled.Len()) {
		if !listed[pool.ID(i)] {
			changes = append(changes,
				labelfile.Change{File: d.files.name(pool.Name(i)), To: labelled.Classes[labelled.Label(i)]})
		}
	}
	return changes
}

// choose settles the samples, without copies. Labelling them does not change the choice, so it stays cached.
func (d *Desk) choose(pool *dataset.Set, imports []labelfile.Change, opts Options) {
	listed, places := map[dataset.ID]bool{}, map[dataset.ID]float64{}
	for _, row := range d.table.Rows() {
		listed[d.files.find(row.File)] = row.Label != "" || row.Chosen != ""
	}
	for _, c := range imports {
		listed[d.files.find(c.File)] = true
	}
	var order []int
	for i := range pool.Len() {
		if _, seen := places[pool.ID(i)]; !seen {
			places[pool.ID(i)], order = pool.ID(i).Place(opts.Seed), append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(places[pool.ID(a)], places[pool.ID(b)]) })
	if len(order) > MostSamples {
		opts.note("picking among %d of the %d samples, drawn by the seed", MostSamples, len(order))
		more := slices.DeleteFunc(order[MostSamples:], func(i int) bool { return !listed[pool.ID(i)] })
		order = order[:MostSamples+min(len(more), MostSamples)]
	}
	d.samples, d.positions = pool.Subset(order), map[dataset.ID]int{}
	for i := range d.samples.Len() {
		d.positions[d.samples.ID(i)] = i
	}
}

// embedded is what is cached of the samples.
type embedded struct {
	Rows     embedding.Matrix
	Families []dataset.ID
}

// embeddingVersion must change whenever a better embedding should replace those in the cache.
const embeddingVersion = 2

func (o Options) embed(ctx context.Context, samples *dataset.Set) (e embedded, err error) {
	key := fmt.Sprint("embedding", embeddingVersion, dataset.Fingerprint(samples), samples.Shape, o.Seed,
		fingerprint(o.Model))
	content, err := dataset.Cached(dataset.Options{}, key, o.note, func() ([]byte, error) {
		var content bytes.Buffer
		learned, err := o.learn(ctx, samples)
		err = cmp.Or(err, gob.NewEncoder(&content).Encode(learned))
		return content.Bytes(), err
	})
	if err != nil {
		return e, err
	}
	if err := gob.NewDecoder(bytes.NewReader(content)).Decode(&e); err != nil || e.Rows.Rows != samples.Len() {
		return o.learn(ctx, samples) // the entry is damaged
	}
	return e, nil
}

func (o Options) learn(ctx context.Context, samples *dataset.Set) (e embedded, err error) {
	space, err := recipe.LearnSpace(ctx, samples, recipe.SpaceOptions{From: o.Model, Env: o.Env})
	if err != nil {
		return e, err
	}
	const lot = 1024
	for lo := 0; lo < samples.Len(); lo += lot {
		o.Progress(recipe.Progress{Stage: "embed", Done: lo, Total: samples.Len()})
		rows, err := space.Embed(ctx, samples.Filter(func(i int) bool { return i >= lo && i < lo+lot }), o.Env)
		if err != nil {
			return e, err
		}
		e.Rows = embedding.Matrix{Rows: lo + rows.Rows, Cols: rows.Cols, Data: append(e.Rows.Data, rows.Data...)}
	}
	o.Progress(recipe.Progress{Stage: "link"})
	e.Families, err = families(ctx, samples, o.Threads)
	return e, err
}

// families joins near copies. A crowd of them, such as sound parts under one camera, is no family but the data.
func families(ctx context.Context, samples *dataset.Set, threads int) ([]dataset.ID, error) {
	joined, _, err := samples.FindFamilies(ctx, threads)
	if err != nil {
		return nil, err
	}
	list, sizes := make([]dataset.ID, samples.Len()), map[dataset.ID]int{}
	for i := range list {
		sizes[joined.Family(i)]++
	}
	for i := range list {
		if list[i] = joined.Family(i); sizes[list[i]] > max(10, len(list)/20) {
			list[i] = joined.ID(i)
		}
	}
	return list, nil
}

// fingerprint changes with a model's weights and with what it is fed.
func fingerprint(m *graph.Model) uint64 {
	if m == nil {
		return 0
	}
	digest := xxhash.New()
	fmt.Fprintln(digest, m.Input, m.Output, xxhash.Sum64(m.Source))
	for _, name := range slices.Sorted(maps.Keys(m.Tensors)) {
		_ = binary.Write(digest, binary.LittleEndian, m.Tensors[name].Floats) // a hash takes all
	}
	return digest.Sum64()
}
