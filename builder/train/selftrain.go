package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// SelfTraining adds unlabelled samples to each step, with the classes that the
// model itself gives them when it sees them unchanged.
//
// Left alone, such a model drifts: one class swallows another. So guesses are
// made afresh in each round, are corrected for the model's leaning, and give
// small classes as many turns as the others. Only the surest are kept at first,
// and all by the end.
type SelfTraining struct {
	// Batch is the number of such samples in a step. Zero turns it off.
	Batch int `json:"batch"`
	// Augment should be stronger than for labelled samples: holding on to a
	// guess through a large change is what teaches the model.
	Augment dataset.Augment `json:"augment,omitzero"`
}

// Guess is the class given to a sample of the unlabelled set.
type Guess struct{ Sample, Class int32 }

const (
	roundSteps = 25
	warmUp     = 0.1 // share of the steps before the first round
	firstShare = 0.4 // of the guesses, kept at the start
)

// guess makes new guesses if a round starts at this step.
func (l *Loop) guess(ctx context.Context) error {
	progress := float64(l.Step) / float64(l.Steps)
	if l.opts.SelfTraining.Batch == 0 || l.Step%roundSteps != 0 || progress < warmUp {
		return nil
	}
	network, err := builder.Compile(l.Model(), builder.RunOptions{Threads: l.opts.Threads})
	if err != nil {
		return err
	}
	samples := l.batches.pool.Batch(l.Step/roundSteps, min(roundSteps*l.opts.SelfTraining.Batch, l.opts.Unlabeled.Len()))
	lo, hi := l.opts.Group.Share(len(samples))
	own, err := network.RunSet(ctx, l.opts.Unlabeled.Subset(samples[lo:hi]))
	if err != nil {
		return err
	}
	logits := make([]float32, len(samples)*l.batches.classes)
	copy(logits[lo*l.batches.classes:], own)
	l.opts.Group.Sum32(logits)
	rows := slices.Collect(slices.Chunk(logits, l.batches.classes))
	for _, row := range rows {
		Softmax(row)
	}
	if math.IsNaN(float64(slices.Max(logits))) {
		return l.diverged()
	}
	guesses := surest(rows, l.opts.Smoothing, firstShare+(1-firstShare)*progress)
	for i, g := range guesses {
		guesses[i].Sample = int32(samples[g.Sample])
	}
	rand.New(rand.NewPCG(l.opts.Seed^guessStream, uint64(l.Step))).Shuffle(len(guesses), func(i, j int) { guesses[i], guesses[j] = guesses[j], guesses[i] })
	l.batches.guesses = guesses
	return nil
}

// surest returns the given share of each class's guesses, the surest ones.
// Those of small classes are repeated.
func surest(probabilities [][]float32, smoothing, share float64) []Guess {
	evenOut(probabilities, smoothing)
	byClass := make([][]Guess, len(probabilities[0]))
	for i, row := range probabilities {
		class := argMax(row)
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
	counts, doubt := make([]float64, classes), 0.0
	for _, row := range probabilities {
		counts[argMax(row)]++
		doubt += max(0, 1-(float64(slices.Max(row))-smoothing/float64(classes))/(1-smoothing)) / samples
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
			normalise(row)
		}
	}
}
