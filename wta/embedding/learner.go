package embedding

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// Learner serves someone who labels the rows of an embedding: it picks rows, and solves the head
// again after each answer. It is not for concurrent use, but its [Learner.Clone] is another's to use.
type Learner struct {
	env      Env
	x        Matrix
	families []dataset.ID
	graph    *Graph
	// order is the rows, shuffled by the seed.
	order []int
	seed  uint64
	// smooth returns the rows blended with their neighbours.
	smooth func() Matrix
	// flows holds what has flowed from each list of rows. Spreading is linear, so one answer renews one of them.
	flows map[string][]float32
}

// NewLearner links embeddings of unit length. Families has what each row shares
// with its copies, or is nil if there are none.
func (e Env) NewLearner(ctx context.Context, x Matrix, families []dataset.ID, seed uint64) (*Learner, error) {
	g, err := e.Link(ctx, x)
	if err != nil {
		return nil, err
	}
	for row := len(families); row < x.Rows; row++ {
		families = append(families, dataset.ID(row))
	}
	smooth := func() Matrix {
		blended := g.Spread(x)
		blended.Normalize()
		return blended
	}
	return &Learner{env: e, x: x, families: families, graph: g, seed: seed, smooth: sync.OnceValue(smooth),
		order: rand.New(rand.NewPCG(seed, 0x91c4)).Perm(x.Rows)}, nil
}

// Clone returns a learner on the same embedding.
func (l *Learner) Clone() *Learner {
	clone := *l
	return &clone // flows is replaced, never changed
}

// Neighbours returns the rows that are nearest to one, the nearest first.
func (l *Learner) Neighbours(row int) (rows []int) {
	for _, n := range l.graph.nearest[row] {
		if int(n.Row) != row {
			rows = append(rows, int(n.Row))
		}
	}
	return rows
}

// Answer is a row that has been offered for a label.
type Answer struct {
	// Label is [dataset.NoLabel] until one is given.
	Row, Label int
	// Random marks a row that was drawn at random, and Alike one that got its
	// label for looking like the answer before it.
	Random, Alike bool
}

// labelling deals the answers into folds. Random rows have folds of their own, so
// that the head which they try has lost none of the picked labels.
func (l *Learner) labelling(answers []Answer) (_ Labelling, random []bool) {
	const randomFolds = 2
	all := Labelling{Labels: slices.Repeat([]int{dataset.NoLabel}, l.x.Rows), Folds: make([]int, l.x.Rows)}
	random, fold := make([]bool, l.x.Rows), randomFolds
	for _, a := range answers {
		if a.Label == dataset.NoLabel {
			continue
		}
		if family := l.families[a.Row]; a.Random {
			fold = int(family % randomFolds)
		} else if !a.Alike {
			fold = randomFolds + int(family%(FoldCount-randomFolds))
		}
		all.Labels[a.Row], all.Folds[a.Row], random[a.Row] = a.Label, fold, a.Random
		all.Classes = max(all.Classes, a.Label+1)
	}
	return all, random
}

// Belief is what some answers say of all rows.
type Belief struct {
	// Probabilities has a row for each, up to the last class that has a label.
	// It has none until two classes do, and then nothing else is set either.
	Probabilities Matrix
	// Checks counts the labels of rows that were drawn at random, and Interval is the 95% interval of
	// their cross-validated error. Picked rows are no fair sample: their error can be far off either way.
	Checks   int
	Interval [2]float64
	// Error is the share of all rows that the probabilities expect to be wrong, held within Interval.
	Error float64
}

// Solve is [Env.Fit], quick enough to follow each answer.
func (l *Learner) Solve(answers []Answer) (Belief, error) {
	const mostClasses = 200 // spreading keeps a number for each class, fold and row
	labelling, random := l.labelling(answers)
	if !slices.ContainsFunc(labelling.Labels, func(c int) bool { return c >= 0 && c < labelling.Classes-1 }) {
		return Belief{}, nil
	}
	rows := l.fitted(labelling.Labels, random)
	few := Labelling{Classes: labelling.Classes}
	for _, row := range rows {
		few.Labels, few.Folds = append(few.Labels, labelling.Labels[row]), append(few.Folds, labelling.Folds[row])
	}
	settle := func(Matrix) Matrix { return l.settled(labelling, rows) }
	if labelling.Classes > mostClasses {
		settle = nil
	}
	head, err := l.env.fit(l.x.Pick(rows), few, settle)
	if err != nil {
		return Belief{}, err
	}
	b, wrong := Belief{Probabilities: l.env.Apply(head.Linear, l.x), Interval: [2]float64{0, 1}}, 0.0
	for i := range l.x.Rows {
		linalg.Softmax(b.Probabilities.Row(i))
		b.Error += float64(1-slices.Max(b.Probabilities.Row(i))) / float64(l.x.Rows)
	}
	for i, tried := range head.Tried {
		if random[rows[tried]] {
			if b.Checks++; linalg.ArgMax(head.Probabilities[i]) != few.Labels[tried] {
				wrong++
			}
		}
	}
	if b.Checks > 0 {
		b.Interval = train.Interval(wrong/float64(b.Checks), float64(b.Checks))
	}
	b.Error = min(max(b.Error, b.Interval[0]), b.Interval[1])
	return b, nil
}

// Suspects is [Env.Suspects] for some answers.
func (l *Learner) Suspects(answers []Answer) ([]Suspect, error) {
	labelling, _ := l.labelling(answers)
	return l.env.Suspects(l.x, labelling.Labels, labelling.Classes)
}

// fitted returns the rows on which the head is solved: a bounded number of each kind. All labels spread to them.
func (l *Learner) fitted(labels []int, random []bool) (rows []int) {
	type kind struct{ labelled, random bool }
	room := map[kind]int{{}: 3000, {labelled: true}: 1000, {true, true}: 500}
	for _, row := range l.order {
		if k := (kind{labels[row] != dataset.NoLabel, random[row]}); room[k] > 0 {
			room[k]--
			rows = append(rows, row)
		}
	}
	return rows
}

// settled returns some rows of the spread labels: a block of columns without each fold, and one with all.
func (l *Learner) settled(labelling Labelling, rows []int) Matrix {
	classes := labelling.Classes
	sources := make([][]int, FoldCount*classes)
	for row, label := range labelling.Labels {
		if label != dataset.NoLabel {
			column := labelling.Folds[row]*classes + label
			sources[column] = append(sources[column], row)
		}
	}
	own := linalg.New(len(rows), len(sources))
	for column, flowed := range l.flowsFrom(sources) {
		for i := 0; i < len(rows) && flowed != nil; i++ {
			own.Row(i)[column] = flowed[rows[i]]
		}
	}
	blocks, size := linalg.New(own.Rows, own.Cols+classes), kernel.Size{Rows: own.Rows, Cols: classes}
	for block := range FoldCount + 1 {
		for fold := range FoldCount {
			if fold != block {
				kernel.Accumulate(size, blocks.View().From(0, block*classes), own.View().From(0, fold*classes))
			}
		}
	}
	return blocks
}

// flowsFrom returns what flows to all rows from each list, or nil for an empty one.
func (l *Learner) flowsFrom(sources [][]int) [][]float32 {
	flows, known := make([][]float32, len(sources)), map[string][]float32{}
	var changed []int
	for i, rows := range sources {
		if flows[i] = l.flows[fmt.Sprint(rows)]; flows[i] == nil && rows != nil {
			changed = append(changed, i)
		}
	}
	together := 128
	if len(changed) <= FoldCount { // a few are quicker one by one
		together = 1
	}
	for lot := range slices.Chunk(changed, together) {
		marks := linalg.New(l.x.Rows, len(lot))
		for column, i := range lot {
			for _, row := range sources[i] {
				marks.Row(row)[column] = 1
			}
		}
		byList := linalg.New(len(lot), l.x.Rows)
		kernel.TransposeWords(marks.Size(), byList.Data, l.graph.Spread(marks).Data)
		for column, i := range lot {
			flows[i] = slices.Clone(byList.Row(column))
		}
	}
	for i, rows := range sources {
		known[fmt.Sprint(rows)] = flows[i]
	}
	l.flows = known
	return flows
}
