package wta

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Rule learns one layer's filters without labels.
type Rule interface {
	// Learn changes t.Filters. Only their directions count: their lengths and
	// the biases are set afterwards.
	Learn(ctx context.Context, t *Task) error
}

// Task is one layer, or one group of a grouped convolution, for a rule to learn.
type Task struct {
	// Filters has a row for each filter, laid out like a patch: by row, then
	// column, then channel. It starts as the layer's present weights.
	Filters Matrix
	// Channels is the number in a patch.
	Channels int
	// First is set where the patches are the samples' own, not features.
	First bool
	// Steps is the number of updates to make. At zero, stop once converged.
	Steps int
	// Rate is the learning rate. At zero, choose one.
	Rate float64
	// Refine asks for a small change to filters that are already in use.
	Refine bool
	// Random is the only source of chance that keeps a run repeatable.
	Random *rand.Rand

	source   *source
	group    int
	pool     *parallel.Pool
	ranks    cluster.Group
	progress func(step, steps int)
	done     int
	floor    float64
	keepMean bool
}

// Patches returns up to n patches that the layer receives, in random order.
// Flat ones, which teach nothing, are left out.
func (t *Task) Patches(ctx context.Context, n int) (Matrix, error) {
	return t.source.sample(ctx, n, t.group, false, t.Random)
}

// Step reports one more update, and returns an error if learning should stop.
// Most is the number of updates at which the rule will stop at the latest.
func (t *Task) Step(ctx context.Context, most int) error {
	t.done++
	t.progress(t.done, most)
	return ctx.Err()
}

// enoughPatches returns how many patches pin down the filters and their covariance.
func (t *Task) enoughPatches() int {
	const mostFloats = 1 << 26
	n := max(20_000, 100*t.Filters.Rows, 8*t.Filters.Cols)
	if t.Refine {
		n /= 4
	}
	return min(n, max(mostFloats/t.Filters.Cols, 2*t.Filters.Rows))
}

// None is the control: it learns nothing, and leaves [Pretrain] to scale the
// random filters as it would learned ones.
type None struct{}

// Learn implements Rule.
func (None) Learn(context.Context, *Task) error { return nil }

var rules = map[string]Rule{"none": None{}}

// RuleNames lists the built-in rules.
func RuleNames() []string { return slices.Sorted(maps.Keys(rules)) }

// RuleNamed returns a built-in rule.
func RuleNamed(name string) (Rule, error) {
	if rule, ok := rules[strings.ToLower(name)]; ok {
		return rule, nil
	}
	return nil, fmt.Errorf("no rule %q: choose %s", name, strings.Join(RuleNames(), ", "))
}

// Matrix holds Rows of Cols values end to end in Data. Its method Row returns one.
type Matrix = linalg.Matrix
