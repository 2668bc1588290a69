package experiment

import (
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// Observer hears what a job does. Any of its functions may be nil.
type Observer struct {
	// Note is told what a user should know, such as files that were skipped.
	Note func(text string)
	// Plan is called once before training, with an estimate of the time.
	Plan func(Plan)
	// Progress is called often, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a stage has come.
type Progress = recipe.Progress

func (o Observer) say(text string) {
	if o.Note != nil {
		o.Note(text)
	}
}

func (o Observer) note(format string, args ...any) { o.say(fmt.Sprintf(format, args...)) }

func (o Observer) progress(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

func (o Observer) env(seed uint64, threads int, group cluster.Group) recipe.Env {
	return recipe.Env{Seed: seed, Threads: threads, Group: group, Note: o.Note, Progress: o.Progress}
}
