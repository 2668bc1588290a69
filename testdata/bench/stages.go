package main

import (
	"cmp"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// stages is the work that needs no labels, without the recipe's checks. stages.py does the same.
type stages struct {
	*bench
	set *dataset.Set
	env embedding.Env

	wide                   embedding.Features
	plain, views, embedded embedding.Matrix
}

// labelFree times all the stages in turn, as each needs the one before it.
func labelFree(b *bench) (contender, map[string]contender, error) {
	folder, err := b.tiles(2000)
	if err != nil {
		return nil, nil, err
	}
	data, err := dataset.Open(b.ctx, folder, dataset.Options{})
	if err != nil {
		return nil, nil, err
	}
	s := &stages{bench: b, env: embedding.Env{Threads: *threads},
		set: data.Train.Subset(dataset.NewOrder(data.Train.Len(), 1).Batch(0, data.Train.Len()))}
	peers, err := b.peer.prepare("stages", "", s.set, 1)
	return func() (m measure, err error) {
		for _, stage := range []func() error{s.compete, s.features, s.project, s.solve} {
			start := now()
			if err := stage(); err != nil {
				return m, err
			}
			m.Parts = append(m.Parts, now()-start)
			m.Seconds += m.Parts[len(m.Parts)-1]
		}
		return m, nil
	}, peers, err
}

func (s *stages) compete() (err error) {
	s.wide, err = embedding.Wide(nil, s.set.Shape, true, builder.Options{Shape: s.set.Shape, Classes: s.set.Classes})
	for i := 0; i < 2 && err == nil; i++ {
		_, err = wta.PretrainLayers(s.ctx, s.wide.Model, []graph.Layer{s.wide.Model.Layers()[i]}, s.set,
			wta.Options{Rule: wta.Whitened{BothSigns: true, Passes: 4}, KeepBrightness: true,
				Floor: []float64{0.001, 1}[i], Threads: *threads})
	}
	return err
}

func (s *stages) features() error {
	var errs [2]error
	pool := s.wide.Pool(embedding.Pooling{Down: true, Across: true})
	s.plain, errs[0] = s.env.Run(s.ctx, s.wide.Model, s.wide.Value, s.set, pool)
	s.views, errs[1] = s.env.Run(s.ctx, s.wide.Model, s.wide.Value, s.set.Changed(dataset.Augment{Flip: true}, 1), pool)
	return cmp.Or(errs[:]...)
}

func (s *stages) project() error {
	projection, err := s.env.Project(s.plain.Clone(), s.views, 0.001, 1)
	if err == nil {
		s.embedded = s.env.Apply(projection, s.plain)
		s.embedded.Normalize()
	}
	return err
}

func (s *stages) solve() error {
	l := embedding.Labelling{Labels: slices.Repeat([]int{dataset.NoLabel}, s.set.Len()), Classes: len(s.set.Classes),
		Folds: make([]int, s.set.Len())}
	for i := range 100 {
		l.Labels[i], l.Folds[i] = s.set.Label(i), i%embedding.FoldCount
	}
	links, err := s.env.Link(s.ctx, s.embedded)
	if err == nil {
		_, err = s.env.Fit(s.embedded, l, links)
	}
	return err
}
