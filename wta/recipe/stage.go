package recipe

import (
	"cmp"
	"context"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
)

// Stage is one step of a recipe. It knows nothing of folders, flags or other stages.
type Stage interface {
	// Run returns the model after the stage, which may be m, changed. The same
	// model and work must give the same result, as a resumed run repeats the stage.
	Run(ctx context.Context, m *graph.Model, w *Work) (*graph.Model, error)
	// Estimate guesses the seconds that Run will take on one rank. It changes nothing.
	Estimate(ctx context.Context, m *graph.Model, w *Work) (float64, error)
}

// Samples are those that a stage may see. Test samples are never among them.
type Samples struct {
	// Train and Val have labels, and Pool has none.
	Train, Val, Pool *dataset.Set
	// Learned holds the samples whose labels the first model has already seen.
	Learned dataset.Ledger
}

// Env is how and where a recipe runs. The zero value works.
type Env struct {
	Seed uint64
	// Threads is all cores by default.
	Threads int
	// Group shares the work among its ranks, which all make the same calls.
	Group cluster.Group
	// Note is told what a user should know. Progress is called often, by one goroutine at a time.
	Note     func(text string)
	Progress func(Progress)
}

// Progress is how far a stage has come. A stage may end before its Total.
type Progress struct {
	Stage       string
	Done, Total int
	// Loss is the recent mean, in the stages that have one.
	Loss float64
}

func (e Env) note(format string, args ...any) {
	if e.Note != nil {
		e.Note(fmt.Sprintf(format, args...))
	}
}

func (e Env) progress(p Progress) {
	if e.Progress != nil {
		e.Progress(p)
	}
}

// reporting returns a hook that reports the steps of a stage.
func (e Env) reporting(stage string) train.Hook {
	var recentLoss float64
	return func(_ context.Context, l *train.Loop) error {
		recentLoss = 0.95*cmp.Or(recentLoss, l.Loss) + 0.05*l.Loss
		e.progress(Progress{stage, l.Step, l.Steps, recentLoss})
		return nil
	}
}

// Work is what a [Runner] gives a stage.
type Work struct {
	Samples
	Env
	// History takes what the stage has to show.
	History *History
	// Findings and Solved are nil until a stage has passed them to Found.
	Findings *Findings
	Solved   *graph.Model
	Found    func(*Findings, *graph.Model)
	// A stage that trains passes these on to the loop, so that it is recorded and can resume.
	Hooks  []train.Hook
	Resume *train.State
}

// competing fills in how a competition runs.
func (e Env) competing(opts wta.Options) wta.Options {
	opts.Seed, opts.Threads, opts.Group = e.Seed, e.Threads, e.Group
	opts.Progress = func(layer string, step, most int) {
		e.progress(Progress{Stage: "pretrain " + layer, Done: step, Total: most})
	}
	return opts
}

// guessable returns the samples without a label, in the order in which an embedding learns from them.
func (w *Work) guessable() *dataset.Set { return shuffled(w.Pool, w.Seed).Without(w.Train, w.Val) }
