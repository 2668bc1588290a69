package recipe

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// stopwatch times the first few steps of something.
type stopwatch struct{ ticks []time.Time }

var errTimed = errors.New("enough steps are timed")

// tick marks the end of a step, and returns errTimed once there are enough.
func (w *stopwatch) tick() error {
	w.ticks = append(w.ticks, time.Now())
	if len(w.ticks) > 8 || time.Since(w.ticks[0]) > 100*time.Millisecond {
		return errTimed
	}
	return nil
}

// seconds returns the median time of a step. The first, which sets up, is left out.
func (w *stopwatch) seconds() float64 {
	var steps []float64
	for i := 1; i < len(w.ticks); i++ {
		steps = append(steps, w.ticks[i].Sub(w.ticks[i-1]).Seconds())
	}
	if steps == nil {
		return 0
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}

// timeInference returns the seconds for one sample.
func timeInference(ctx context.Context, m *graph.Model, w *Work) (float64, error) {
	network, err := builder.Compile(m, builder.RunOptions{Threads: w.Threads})
	samples := w.Pool.Spread(32)
	var watch stopwatch
	for i := 0; i < 3 && err == nil; i++ {
		err = errors.Join(network.Each(ctx, samples, func([]float32) {}), watch.tick())
	}
	if errors.Is(err, errTimed) {
		err = ctx.Err()
	}
	return watch.seconds() / float64(samples.Len()), err
}
