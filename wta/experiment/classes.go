package experiment

import (
	"context"
	"errors"
	"fmt"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/internal/feed"
)

// adapt gives an imported model the data's classes, with a new head if they are not its own.
func (j *job) adapt(ctx context.Context, m *graph.Model) error {
	o := j.Settings.Observer
	if count, _ := builder.Classes(m); count == len(j.Classes) {
		trial, err := feed.Settle(ctx, m, j.sets.train, j.Threads)
		if err == nil {
			o.say(trial.Note)
		}
		if !errors.Is(err, feed.ErrOtherClasses) {
			return err
		}
	}
	o.say(feed.Describe(m.Input))
	o.note("the model's classes are not the data's, so it gets a new head for %d classes", len(j.Classes))
	if err := m.ReplaceHead(j.Classes, j.Settings.Seed); err != nil {
		return fmt.Errorf("%s: %w", j.Settings.From, err)
	}
	if count, err := builder.Classes(m); err != nil || count != len(j.Classes) {
		return fmt.Errorf("%s: what follows its head, %v, does not work for %d classes", j.Settings.From, m.Head().Node, len(j.Classes))
	}
	return nil
}
