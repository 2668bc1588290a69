// Curve measures the closed-form head's test error against the number of labels, picked and random, over five seeds.
//
//	go run ./testdata/bench/curve -data DATA -round 100 -most 400 -svg docs/figures/picks.svg
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// The page offers so many samples at most, and picks so many at a time after a first round of twice that.
const mostOffered, pageRound = 20_000, 10

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// trial is one seed's embedding, with the true labels.
type trial struct {
	pool, test   *dataset.Set
	rows, tested embedding.Matrix
	graph        *embedding.Graph
	learner      *embedding.Learner
}

func newTrial(ctx context.Context, data *dataset.Data, seed uint64) trial {
	env, count := recipe.Env{Seed: seed}, data.Train.Len()
	t := trial{pool: data.Train.Subset(rand.New(rand.NewPCG(seed, 0)).Perm(count)[:min(count, mostOffered)]),
		test: data.Test}
	bare := must(t.pool.WithoutLabels().Identify(ctx, 0))
	space := must(recipe.LearnSpace(ctx, bare, recipe.SpaceOptions{Env: env}))
	t.rows, t.tested = must(space.Embed(ctx, bare, env)), must(space.Embed(ctx, t.test, env))
	t.graph = must(embedding.Env{}.Link(ctx, t.rows))
	t.learner = must(embedding.Env{}.NewLearner(ctx, t.rows, nil, seed))
	return t
}

// pick answers n more picks.
func (t trial) pick(ctx context.Context, n int, earlier []embedding.Answer) []embedding.Answer {
	for _, a := range must(t.learner.Pick(ctx, n, earlier)) {
		a.Label = t.pool.Label(a.Row)
		earlier = append(earlier, a)
	}
	return earlier
}

// draw answers the first n of the shuffled pool.
func (t trial) draw(n int) (answers []embedding.Answer) {
	for row := range n {
		answers = append(answers, embedding.Answer{Row: row, Label: t.pool.Label(row)})
	}
	return answers
}

// score returns the head's test error and its cross-validated error on all the answers, in percent.
func (t trial) score(answers []embedding.Answer) (test, crossValidated float64) {
	l := embedding.Labelling{Labels: slices.Repeat([]int{dataset.NoLabel}, t.rows.Rows),
		Folds: make([]int, t.rows.Rows), Classes: len(t.pool.Classes)}
	for i, a := range answers {
		l.Labels[a.Row], l.Folds[a.Row] = a.Label, i%embedding.FoldCount
	}
	head := must(embedding.Env{}.Fit(t.rows, l, t.graph))
	logits := embedding.Env{}.Apply(head.Linear, t.tested)
	for i := range logits.Rows {
		if linalg.ArgMax(logits.Row(i)) != t.test.Label(i) {
			test += 100 / float64(logits.Rows)
		}
	}
	for i, row := range head.Tried {
		if linalg.ArgMax(head.Probabilities[i]) != l.Labels[row] {
			crossValidated += 100 / float64(len(head.Tried))
		}
	}
	return test, crossValidated
}

// report prints and returns the test errors of some picks, and of as many random labels.
func (t trial) report(name string, picks []embedding.Answer) (picked, random float64) {
	picked, crossValidated := t.score(picks)
	random, _ = t.score(t.draw(len(picks)))
	b := must(t.learner.Solve(picks))
	fmt.Printf("%s, %d labels: random %.1f picked %.1f cross-validated %.1f page %.1f from %.1f to %.1f\n",
		name, len(picks), random, picked, crossValidated, 100*b.Error, 100*b.Interval[0], 100*b.Interval[1])
	return picked, random
}

func main() {
	path := flag.String("data", "", "labelled data with a test split")
	round := flag.Int("round", 100, "the size of a single round of picks")
	most := flag.Int("most", 400, "the most labels")
	svg := flag.String("svg", "", "the figure to write")
	flag.Parse()
	ctx := context.Background()
	data := must(dataset.Open(ctx, *path, dataset.Options{}))
	counts := slices.DeleteFunc([]int{20, 30, 50, 100, 200, 400, 800}, func(n int) bool { return n > *most })
	picked, random := make([][]float64, len(counts)), make([][]float64, len(counts))
	for seed := range uint64(5) {
		t := newTrial(ctx, data, seed)
		t.report(fmt.Sprintf("seed %d, one round", seed), t.pick(ctx, *round, nil))
		answers := t.pick(ctx, 2*pageRound, nil)
		for i, count := range counts {
			for len(answers) < count {
				answers = t.pick(ctx, pageRound, answers)
			}
			p, r := t.report(fmt.Sprintf("seed %d, in rounds", seed), answers)
			picked[i], random[i] = append(picked[i], p), append(random[i], r)
		}
	}
	if *svg != "" {
		must(0, os.WriteFile(*svg, figure(counts, random, picked), 0o644))
	}
}
