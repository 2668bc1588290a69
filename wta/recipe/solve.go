package recipe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// Findings is what solving in closed form leaves for the stages after it.
type Findings struct {
	// Choices says what was chosen and why, in a line each.
	Choices []string
	// Changes are the augmentations that the labels support.
	Changes dataset.Augment
	// Guessable is set where the pool may be given labels. Advice, unless it
	// is nil, has the solved model's probabilities for the first of its shuffled samples.
	Guessable bool
	Advice    []float32
	// Overtaken is set where a plain network learns the labels clearly better than the solved model.
	Overtaken bool
	// Tried holds the positions in Train of the samples that were cross-validated, and Probabilities their outputs.
	Tried         []int
	Probabilities [][]float32
}

// solve is the stage that learns an embedding, solves a head on it, and tries
// each further choice on the labels. Its classifier is the run's first usable model.
type solve struct {
	rule wta.Rule
	// imported is set where the features are the model's own.
	imported bool
}

func (s solve) Run(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error) {
	opts := SpaceOptions{Rule: s.rule, Labelled: w.Train, Env: w.Env}
	if s.imported {
		opts.From = m
	}
	space, err := LearnSpace(ctx, w.Pool, opts)
	if err != nil {
		return nil, err
	}
	f := &Findings{Choices: space.Choices, Changes: space.Changes}
	solved, err := f.fit(ctx, space, w)
	if err == nil && !s.imported {
		err = f.challenge(ctx, w)
	}
	if err != nil {
		return nil, err
	}
	if solved.Metadata = maps.Clone(m.Metadata); s.imported {
		if err := f.rehead(ctx, m, solved, space, w); err != nil {
			return nil, err
		}
		solved = nil
	}
	for _, layer := range space.Layers {
		layer.Layer, layer.Examples = widePrefix+layer.Layer, nil
		w.History.Layers = append(w.History.Layers, layer)
	}
	for _, line := range f.Choices {
		w.note("%s", line)
	}
	w.Found(f, solved)
	return m, nil
}

func (s solve) Estimate(ctx context.Context, m *graph.Model, w *Work) (float64, error) {
	// Mostly it runs a network of about this size on the samples, and as much again.
	const wideProducts = 3e7
	inference, err := timeInference(ctx, m, w)
	products, _ := builder.Products(m)
	samples := float64(2*min(w.Pool.Len(), mostLinked) + 10*min(w.Train.Len(), 300))
	if s.imported {
		return min(samples, linkedProducts/products) * inference, err
	}
	// A very small network takes longer for each product.
	return samples * inference * wideProducts / max(products, math.Sqrt(products*wideProducts/10), 1), err
}

// The bounds on the samples that are embedded and linked.
const (
	mostLinked, mostLabelled = 12_000, 5000
	linkedProducts           = 2e12
)

func (f *Findings) note(format string, args ...any) {
	f.Choices = append(f.Choices, fmt.Sprintf(format, args...))
}

// fit solves the head, and returns the space's model with it.
func (f *Findings) fit(ctx context.Context, space *Space, w *Work) (*graph.Model, error) {
	w.progress(Progress{Stage: "solve"})
	positions := balanced(w.Train, affordable(space.Model, linkedProducts/2, 500, mostLabelled), w.Seed)
	labelled := w.Train.Subset(positions)
	unlabelled := w.guessable()
	if unlabelled.Len() < w.Train.Len() {
		unlabelled = nil
	} else {
		unlabelled = head(unlabelled, affordable(space.Model, linkedProducts, 500, mostLinked))
	}
	x, err := space.Embed(ctx, labelled.Join(unlabelled), w.Env)
	if err != nil {
		return nil, err
	}
	none := slices.Repeat([]int{dataset.NoLabel}, unlabelled.Len())
	l := embedding.Labelling{Labels: append(labelsOf(labelled), none...), Classes: len(labelled.Classes),
		Folds: append(folds(labelled, w.Learned, w.Seed), none...)}
	g, err := f.link(ctx, x, l, labelled, w)
	if err != nil {
		return nil, err
	}
	head, err := w.solver().Fit(x, l, g)
	if err != nil {
		return nil, err
	}
	if f.Probabilities = head.Probabilities; len(head.Errors) > 1 && head.Tried != nil {
		f.note("spreading labels over the pool: %s; it takes the error from %.0f%% to %.0f%%",
			map[bool]string{true: "kept", false: "left out"}[head.Spread], 100*head.Errors[0], 100*head.Errors[1])
	}
	for _, row := range head.Tried {
		f.Tried = append(f.Tried, positions[row])
	}
	if f.Guessable = g != nil; f.Guessable {
		advice := w.solver().Apply(head.Linear, x.Slice(labelled.Len(), x.Rows))
		for i := range advice.Rows {
			linalg.Softmax(advice.Row(i))
		}
		f.Advice = advice.Data
	}
	solved := space.Model.Clone()
	solved.AppendDense("head", head.Weights.Data, head.Bias)
	solved.Prune(solved.Output)
	solved.Classes, solved.Input.Scale = labelled.Classes, cmp.Or(solved.Input.Scale, 1)
	return solved, nil
}

// link returns the graph of neighbours, or nil where the pool must not be given labels.
func (f *Findings) link(ctx context.Context, x embedding.Matrix, l embedding.Labelling, labelled *dataset.Set,
	w *Work) (*embedding.Graph, error) {
	const mostClasses = 200 // spreading keeps a number for each class, fold and sample
	if x.Rows == labelled.Len() || l.Classes > mostClasses {
		return nil, nil
	}
	g, err := w.solver().Link(ctx, x)
	if err != nil {
		return nil, err
	}
	// Copies find each other in any pool.
	labels, first := slices.Clone(l.Labels), firstOfFamily(labelled)
	for i := range labelled.Len() {
		if !first(i) {
			labels[i] = dataset.NoLabel
		}
	}
	counts := labelled.ClassCounts()
	var scarce []string
	for _, class := range g.Scarce(labels, l.Classes) {
		// A class that is rare among the labels too has been sampled fairly.
		if 3*counts[class]*l.Classes >= labelled.Len() {
			scarce = append(scarce, labelled.Classes[class])
		}
	}
	if scarce != nil {
		f.note("spreading and self-training: left out; the pool has few samples or none of %q",
			scarce[:min(len(scarce), 10)])
		return nil, nil
	}
	return g, nil
}

// balanced returns the positions of at most about n samples, with no class crowded out.
func balanced(labelled *dataset.Set, n int, seed uint64) (positions []int) {
	each, taken := max(n/len(labelled.Classes), 5), make([]int, len(labelled.Classes))
	for _, i := range dataset.NewOrder(labelled.Len(), seed).Batch(0, labelled.Len()) {
		if taken[labelled.Label(i)]++; taken[labelled.Label(i)] <= each || labelled.Len() <= n {
			positions = append(positions, i)
		}
	}
	slices.Sort(positions)
	return positions
}

// folds deals each class's families into folds in turn. A sample gets none if it is all that
// its class has, or if the model has learned from it before.
func folds(labelled *dataset.Set, learned dataset.Ledger, seed uint64) []int {
	fresh, order := learned.Unknown(labelled), linalg.Indices(labelled.Len())
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(labelled.Label(a)-labelled.Label(b),
			cmp.Compare(labelled.Family(a).Place(seed), labelled.Family(b).Place(seed)))
	})
	foldOf, families, isFresh := map[dataset.ID]int{}, make([]int, len(labelled.Classes)), map[dataset.ID]bool{}
	for _, i := range order {
		if _, dealt := foldOf[labelled.Family(i)]; !dealt {
			foldOf[labelled.Family(i)] = len(foldOf) % embedding.FoldCount
			families[labelled.Label(i)]++
		}
	}
	for i := range fresh.Len() {
		isFresh[fresh.Family(i)] = true
	}
	for i := range order {
		if order[i] = foldOf[labelled.Family(i)]; families[labelled.Label(i)] < 2 || !isFresh[labelled.Family(i)] {
			order[i] = -1
		}
	}
	return order
}

// Evaluation returns the cross-validation's result, and the samples of train that it covers.
func (f *Findings) Evaluation(labelled *dataset.Set) (*train.Evaluation, *dataset.Set) {
	tried := labelled.Subset(f.Tried)
	return train.Tally(f.Probabilities, tried), tried
}

// Estimate is the Evaluation of the labels that are [dataset.Set.Random], as the error of the run's final model.
// Fine-tuning can gain much on the solved model, so then the interval reaches down to a third of its lower end.
func (f *Findings) Estimate(labelled *dataset.Set, finetuned bool) (*train.Evaluation, *dataset.Set) {
	var fair Findings
	for i, position := range f.Tried {
		if labelled.Random(position) {
			fair.Tried = append(fair.Tried, position)
			fair.Probabilities = append(fair.Probabilities, f.Probabilities[i])
		}
	}
	e, tried := fair.Evaluation(labelled)
	if finetuned {
		e.Interval[0] /= 3
	}
	return e, tried
}
