package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// ErrOtherClasses is returned where the data's classes are not the model's.
var ErrOtherClasses = errors.New("the data's classes are not the model's")

// TrialSamples returns the number of labelled samples on which a model is tried.
func TrialSamples(m *graph.Model) int { return min(max(1<<22/graph.Size(m.Input.Shape), 100), 1000) }

// Trial is the evidence on which [Settle] decided.
type Trial struct {
	// Note says what was decided, and why.
	Note string
	// Fits is set where the labels showed which convention the model has.
	Fits bool

	samples *dataset.Set
	// outputs holds probabilities by convention and sample. It is nil for a convention that overflows.
	outputs [][][]float32
	// orders lists the likely names of the outputs, likeliest first.
	orders [][]string
	named  bool
	chosen answer
}

// answer is a convention and an order of the classes, with their result.
type answer struct {
	pixels int
	order  []string
	*train.Evaluation
}

// Settle gives a classifier the pixel convention and the class names that its
// file leaves open. It takes the usual ones, unless labelled samples clearly show others.
func Settle(ctx context.Context, m *graph.Model, labelled *dataset.Set, threads int) (_ *Trial, err error) {
	t := &Trial{samples: labelled.Spread(TrialSamples(m)), named: m.Classes != nil}
	if t.orders, err = orders(m, labelled.Classes); err != nil {
		return nil, err
	}
	if t.Note = Describe(m.Input); t.named && !Unstated(m) {
		return t, nil
	}
	variants := []*graph.Model{m}
	if Unstated(m) {
		if variants, err = Variants(m, t.samples); err != nil {
			return nil, err
		}
	}
	for _, variant := range variants {
		rows, err := train.Probabilities(ctx, variant, t.samples, builder.RunOptions{Threads: threads})
		if err != nil && (!errors.Is(err, train.ErrNotFinite) || t.outputs == nil) {
			return nil, err
		}
		t.outputs = append(t.outputs, rows)
	}
	if t.chosen, t.Fits = t.choose(func(int) bool { return true }); t.Fits && len(variants) > 1 {
		m.Input = variants[t.chosen.pixels].Input
		t.Note = fmt.Sprintf("%s (the file does not say; of %d conventions, this one fits %d labelled samples)",
			Describe(m.Input), len(variants), t.samples.Len())
	}
	if m.Classes = t.chosen.order; !t.named {
		t.Note += fmt.Sprintf(
			"; the model does not name its classes, so they are taken as %q and so on (--classes names them)",
			m.Classes[:2])
	}
	return t, nil
}

// orders returns the ways in which the data's classes may be the model's outputs.
func orders(m *graph.Model, classes []string) (list [][]string, err error) {
	names, err := classNames(m)
	if err != nil {
		return nil, err
	}
	if m.Classes == nil && len(classes) == len(names) {
		// torchvision and Keras sort folders as bytes.
		return [][]string{slices.Sorted(slices.Values(classes)), classes}, nil
	}
	if i := slices.Index(dataset.MatchClasses(classes, names), dataset.NoLabel); i >= 0 {
		return nil, fmt.Errorf("%w: it has %d, %q among them, and the model %d, from %q on", ErrOtherClasses,
			len(classes), classes[i], len(names), names[0])
	}
	return [][]string{names}, nil
}

// choose decides on some of the samples, and reports whether its answer beats chance.
func (t *Trial) choose(uses func(sample int) bool) (_ answer, fits bool) {
	samples := t.samples.Filter(uses)
	var answers []answer
	for pixels, all := range t.outputs {
		var rows [][]float32
		for i, row := range all {
			if uses(i) {
				rows = append(rows, row)
			}
		}
		orders := t.orders
		if len(orders) > 1 && rows != nil {
			orders = append(slices.Clip(orders), matching(rows, samples))
		}
		for i := 0; i < len(orders) && all != nil; i++ {
			answers = append(answers, answer{pixels, orders[i], train.Tally(rows, samples.WithClasses(orders[i]))})
		}
	}
	lowest := slices.MinFunc(answers,
		func(a, b answer) int { return cmp.Compare(a.BalancedError, b.BalancedError) }).BalancedError
	present := slices.DeleteFunc(samples.ClassCounts(), func(count int) bool { return count == 0 })
	if chance := 1 - 1/float64(len(present)); lowest > 0.75*chance || !train.ClearlyBetter(lowest, chance, samples) {
		return answers[0], false
	}
	// The usual answer stays unless it is clearly wrong, and then the usual order.
	// Between conventions that err about as little, the loss tells.
	wrong := func(a answer) bool { return train.ClearlyBetter(lowest, a.BalancedError, samples) }
	if !wrong(answers[0]) {
		return answers[0], true
	}
	unusual := func(a answer) int {
		return slices.IndexFunc(append(slices.Clip(t.orders), a.order), func(order []string) bool {
			return slices.Equal(order, a.order)
		})
	}
	return slices.MinFunc(slices.DeleteFunc(answers, wrong), func(a, b answer) int {
		return cmp.Or(unusual(a)-unusual(b), cmp.Compare(a.Loss, b.Loss))
	}), true
}

// matching names each output for the class that it is given most often, largest counts first.
func matching(probabilities [][]float32, samples *dataset.Set) []string {
	confusion, n := train.Tally(probabilities, samples).Confusion, len(samples.Classes)
	var pairs [][2]int
	for class, row := range confusion {
		for output, times := range row {
			if times > 0 {
				pairs = append(pairs, [2]int{class, output})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]int) int { return confusion[b[0]][b[1]] - confusion[a[0]][a[1]] })
	order, placed := make([]string, n), make([]bool, n)
	for _, p := range pairs {
		if !placed[p[0]] && order[p[1]] == "" {
			order[p[1]], placed[p[0]] = samples.Classes[p[0]], true
		}
	}
	for class, name := range samples.Classes {
		if !placed[class] {
			order[slices.Index(order, "")] = name
		}
	}
	return order
}

// Unflatter corrects a model's probabilities for the set on which it was settled.
// Each sample of the trial gets those of the answer that the others would have chosen.
func (t *Trial) Unflatter(probabilities [][]float32) {
	const folds = 10
	for fold := 0; fold < min(folds, t.samples.Len()) && t.outputs != nil; fold++ {
		others, _ := t.choose(func(i int) bool { return i%folds != fold })
		for i := fold; i < t.samples.Len(); i += folds {
			row := probabilities[i*len(probabilities)/t.samples.Len()]
			for output, class := range dataset.MatchClasses(others.order, t.chosen.order) {
				row[class] = t.outputs[others.pixels][i][output]
			}
		}
	}
}
