package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// SelfTraining adds unlabelled samples to each step, with the classes that the
// model itself gives them when it sees them unchanged.
//
// Left alone, such a model drifts: one class swallows another. So guesses are
// made afresh in each round, are corrected for the model's leaning, and give
// small classes as many turns as the others. Only the surest are kept at first,
// and by the end nearly as many as are likely to be right.
type SelfTraining struct {
	// Batch is the number of such samples in a step. Zero turns it off.
	Batch int `json:"batch"`
	// Augment should be stronger than for labelled samples: holding on to a
	// guess through a large change is what teaches the model.
	Augment dataset.Augment `json:"augment,omitzero"`
	// Trust is the most weight that [Options.Advice] has in a guess, after the first rounds, in which it has all.
	Trust float64 `json:"trust,omitempty"`
}

// TrustAt returns the weight of the advice for a model with so much [Doubt]. One that grows sure of the
// pool has found the gaps between the classes, and one that does not would only confirm its own mistakes.
func (s SelfTraining) TrustAt(doubt float64) float64 { return min(4*doubt, s.Trust) }

// Doubt returns the mean probability that a model gives to others than its
// likeliest class, beyond what it has learned from smoothed labels.
func Doubt(probabilities [][]float32, smoothing float64) (doubt float64) {
	for _, row := range probabilities {
		doubt += max(0, 1-(float64(slices.Max(row))-smoothing/float64(len(row)))/(1-smoothing))
	}
	return doubt / float64(max(len(probabilities), 1))
}

// Guess is the class given to a sample of the unlabelled set.
type Guess struct{ Sample, Class int32 }

const (
	roundSteps   = 25
	warmUp       = 0.1 // share of the steps before the first round
	advisedShare = 0.2 // of the steps, in which guesses follow the advice alone
	firstShare   = 0.4 // of the guesses, kept at the start
	lastShare    = 0.9 // and in the end
)

// surest returns the given share of each class's guesses, the surest ones.
// Those of small classes are repeated.
func surest(probabilities [][]float32, smoothing, share float64) []Guess {
	evenOut(probabilities, smoothing)
	byClass := make([][]Guess, len(probabilities[0]))
	for i, row := range probabilities {
		class := linalg.ArgMax(row)
		byClass[class] = append(byClass[class], Guess{int32(i), int32(class)})
	}
	sureness := func(g Guess) float32 { return probabilities[g.Sample][g.Class] }
	var guesses []Guess
	least := int(math.Ceil(share * float64(len(probabilities)) / float64(len(byClass))))
	for _, class := range byClass {
		slices.SortStableFunc(class, func(a, b Guess) int { return cmp.Compare(sureness(b), sureness(a)) })
		kept := int(math.Ceil(share * float64(len(class))))
		for i := 0; i < max(least, kept) && kept > 0; i++ {
			guesses = append(guesses, class[i%kept])
		}
	}
	return guesses
}

// evenOut reweighs classes until they have equal shares of the probability
// (Sinkhorn's iteration). It does so only for classes whose share is near
// enough to even for the model's own doubt to explain the gap. The others
// really are rare or common, and forcing them would teach wrong labels.
func evenOut(probabilities [][]float32, smoothing float64) {
	classes, samples := len(probabilities[0]), float64(len(probabilities))
	counts, doubt := make([]float64, classes), Doubt(probabilities, smoothing)
	for _, row := range probabilities {
		counts[linalg.ArgMax(row)]++
	}
	even := samples / float64(classes)
	tolerance := 1 + 2*doubt + 1/math.Sqrt(even) // the last is the chance in a round's sample
	var near []int
	for class, count := range counts {
		if count < even*tolerance && count > even/tolerance {
			near = append(near, class)
		}
	}
	for range 10 {
		totals, all := make([]float32, classes), float32(0)
		for _, row := range probabilities {
			for _, class := range near {
				totals[class] += row[class]
				all += row[class]
			}
		}
		for _, row := range probabilities {
			for _, class := range near {
				row[class] *= all / float32(len(near)) / totals[class]
			}
			linalg.SumToOne(row)
		}
	}
}

// selfTraining is the objective that replaces the last examples of another by guesses.
type selfTraining struct {
	Objective
	SelfTraining
	pool      *dataset.Set
	smoothing float64
	advice    []float32
	// advised covers the samples that have advice, and all the whole pool.
	advised, all *dataset.Order
}

func (o *selfTraining) Batch() int { return o.Objective.Batch() + o.SelfTraining.Batch }

func (o *selfTraining) Examples(ctx context.Context, l *Loop, batch []Example) error {
	if progress := float64(l.Step) / float64(l.Steps); l.Step%roundSteps == 0 &&
		(progress >= warmUp || o.advice != nil) {
		if err := o.guess(ctx, l, progress); err != nil {
			return err
		}
	}
	// Until there are guesses, labelled samples take their places.
	err := o.Objective.Examples(ctx, l, batch)
	for i := o.Objective.Batch(); i < len(batch) && len(l.guesses) > 0; i++ {
		g := l.guesses[(l.Step*o.SelfTraining.Batch+i)%len(l.guesses)]
		if g.Sample < 0 || int(g.Sample) >= o.pool.Len() || g.Class < 0 || int(g.Class) >= l.outputs {
			return errOtherState
		}
		batch[i].Set, batch[i].Index, batch[i].Augment = o.pool, int(g.Sample), o.Augment
		smooth(batch[i].Target, int(g.Class), o.smoothing)
	}
	return err
}

func (o *selfTraining) guess(ctx context.Context, l *Loop, progress float64) error {
	samples, rows, err := o.opinions(ctx, l, progress)
	if err != nil {
		return err
	}
	share := (firstShare + (lastShare-firstShare)*progress) * (1 - Doubt(rows, o.smoothing))
	guesses := surest(rows, o.smoothing, max(share, firstShare/2))
	for i, g := range guesses {
		guesses[i].Sample = int32(samples[g.Sample])
	}
	random := rand.New(rand.NewPCG(l.opts.Seed^guessStream, uint64(l.Step)))
	random.Shuffle(len(guesses), func(i, j int) { guesses[i], guesses[j] = guesses[j], guesses[i] })
	l.guesses = guesses
	return nil
}

// opinions returns a round's samples, and the probabilities that the model and the advice give them together.
func (o *selfTraining) opinions(ctx context.Context, l *Loop, progress float64) (samples []int, rows [][]float32,
	err error) {
	advised := min(len(o.advice)/l.outputs, o.pool.Len())
	if o.all == nil {
		o.advised, o.all = dataset.NewOrder(advised, l.opts.Seed^poolStream),
			dataset.NewOrder(o.pool.Len(), l.opts.Seed^poolStream)
	}
	order, n := o.all, o.pool.Len()
	if advised > 0 && progress < 2*advisedShare {
		order, n = o.advised, advised
	}
	samples = order.Batch(l.Step/roundSteps, min(roundSteps*o.SelfTraining.Batch, n))
	trust := float32(1)
	if advised > 0 && progress < advisedShare {
		rows = slices.Collect(slices.Chunk(make([]float32, len(samples)*l.outputs), l.outputs))
	} else if rows, err = l.Probabilities(ctx, o.pool.Subset(samples)); err == nil {
		trust = float32(o.TrustAt(Doubt(rows, o.smoothing)))
	} else {
		return nil, nil, err
	}
	for i, sample := range samples {
		if sample < advised {
			kernel.Blend(rows[i], 1-trust, rows[i], trust, o.advice[sample*l.outputs:])
		}
	}
	return samples, rows, nil
}
