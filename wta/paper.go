package wta

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() {
	rules["paper"] = Paper{}
	rules["conscience"] = Paper{SubtractMean: true, Conscience: true}
}

// PaperRate is the paper's competitive coefficient, 5e-4, times its learning rate, 0.01.
const PaperRate = 5e-6

// Paper is the rule of Shinozaki (2017). At each position in a batch of images
// one filter wins. Each filter moves towards the sum of the patches that it won,
// and is scaled back to unit length. Filters that start badly may never win.
type Paper struct {
	// SubtractMean takes the mean image off every image.
	SubtractMean bool
	// Conscience handicaps the filters that win more than their share.
	Conscience bool
}

// Learn implements Rule.
func (p Paper) Learn(ctx context.Context, t *Task) error {
	const (
		images                = 100
		mostSteps, checkEvery = 1500, 100
		settled               = 1e-3 // mean of 1 − cosine between checks
		conscienceRate        = 5 * 0.01
	)
	s := t.source
	opts, geometry := s.opts, s.Geometry
	batch := min(images, s.samples.Len())
	if batch < t.ranks.Size {
		return fmt.Errorf("%d ranks cannot share a batch of %d samples", t.ranks.Size, batch)
	}
	lo, hi := t.ranks.Share(batch)
	opts.Batch = hi - lo
	geometry.Images *= opts.Batch
	network, err := builder.Compile(s.model, opts)
	if err != nil {
		return err
	}
	var shift []float32
	if p.SubtractMean {
		if shift, err = negatedMean(ctx, s.network, pick(s.samples, 5000, t.Random)); err != nil {
			return err
		}
	}
	t.Filters.Normalize()
	c := newContest(t.Filters, t.pool, t.ranks)
	play := c.onImages(geometry, t.group*t.Channels, t.Channels)
	order, steps, rate := dataset.NewOrder(s.samples.Len(), t.Random.Uint64()), cmp.Or(t.Steps, mostSteps), t.Rate
	before := slices.Clone(t.Filters.Data)
	for step := range steps {
		err := network.Each(ctx, s.samples.Subset(order.Batch(step, batch)[lo:hi]), func(images []float32) {
			if shift != nil {
				kernel.Accumulate(kernel.Size{Rows: opts.Batch, Cols: len(shift)}, kernel.Rows(images, len(shift)),
					kernel.Row(shift))
			}
			play(images)
		})
		if err == nil {
			err = t.Step(ctx, steps)
		}
		if err != nil {
			return err
		}
		if rate == 0 && c.score != 0 {
			rate = c.rateFor(0.05)
		}
		if t.Steps == 0 {
			c.reward(rate / (1 + float64(step)/checkEvery)) // or the filters would jitter forever
		} else {
			c.reward(rate)
		}
		if p.Conscience {
			c.evenOut(conscienceRate)
		}
		if t.Steps == 0 && (step+1)%checkEvery == 0 {
			if 1-kernel.Dot(before, t.Filters.Data)/float32(t.Filters.Rows) < settled {
				break
			}
			copy(before, t.Filters.Data)
		}
	}
	return nil
}

// evenOut moves each filter's bias towards giving it an equal share of the wins.
func (c *contest) evenOut(rate float32) {
	total := 0
	for _, wins := range c.wins {
		total += wins
	}
	for f, wins := range c.wins {
		c.bias[f] += rate * (1/float32(len(c.wins)) - float32(wins)/float32(max(total, 1)))
	}
}

func negatedMean(ctx context.Context, network *builder.Network, samples *dataset.Set) ([]float32, error) {
	size := network.OutputSize()
	sum := make([]float32, size)
	err := network.Each(ctx, samples, func(images []float32) {
		kernel.Accumulate(kernel.Size{Rows: len(images) / size, Cols: size}, kernel.Row(sum), kernel.Rows(images, size))
	})
	kernel.Scale(sum, -1/float32(samples.Len()), sum)
	return sum, err
}
