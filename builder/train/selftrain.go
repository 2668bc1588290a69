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
// Left alone, such a model drifts: one class swallows another. So each round
// of guesses is made afresh, is corrected for the model's overall leaning, and
// takes the same number from every class. It keeps only the surest guesses at
// first, and most of them by the end.
type SelfTraining struct {
	// Batch is the number of such samples in a step. Zero turns it off.
	Batch int `json:"batch"`
	// Augment should be stronger than for labelled samples: holding on to a
	// guess through a large change is what teaches the model.
	Augment dataset.Augment `json:"augment,omitzero"`
}

// Guess is the class given to a sample of the unlabelled set.
type Guess struct{ Sample, Class int32 }

var (
	roundSteps            = 25
	WarmUp                = 0.05 // share of the steps before the first round
	FirstShare, LastShare = 0.2, 1.0
	Align                 = 1.0
)

// guess makes new guesses if a round starts at this step.
func (l *Loop) guess(ctx context.Context) error {
	progress := float64(l.Step) / float64(l.Steps)
	if l.opts.SelfTraining.Batch == 0 || l.Step%roundSteps != 0 || progress < WarmUp {
		return nil
	}
	network, err := builder.Compile(l.Model(), builder.RunOptions{Threads: l.opts.Threads})
	if err != nil {
		return err
	}
	samples := l.batches.pool.Batch(l.Step/roundSteps, min(roundSteps*l.opts.SelfTraining.Batch, l.opts.Unlabeled.Len()))
	logits, err := network.RunSet(ctx, l.opts.Unlabeled.Subset(samples))
	if err != nil {
		return err
	}
	guesses := surest(logits, l.batches.classes, FirstShare+(LastShare-FirstShare)*progress, int(math.Ceil(10*(1-progress/Align))))
	for i, g := range guesses {
		guesses[i].Sample = int32(samples[g.Sample])
	}
	rand.New(rand.NewPCG(l.opts.Seed^guessStream, uint64(l.Step))).Shuffle(len(guesses), func(i, j int) { guesses[i], guesses[j] = guesses[j], guesses[i] })
	l.batches.guesses = guesses
	return nil
}

// surest returns about the given share of the samples, the same number from
// each class that has any. It overwrites logits.
func surest(logits []float32, classes int, share float64, corrections int) []Guess {
	count := len(logits) / classes
	probabilities := logits
	for row := range slices.Chunk(probabilities, classes) {
		Softmax(row)
	}
	balance(probabilities, classes, corrections)
	byClass := make([][]Guess, classes)
	for i := range count {
		class := argMax(probabilities[i*classes:][:classes])
		byClass[class] = append(byClass[class], Guess{int32(i), int32(class)})
	}
	sureness := func(g Guess) float32 { return probabilities[int(g.Sample)*classes+int(g.Class)] }
	var guesses []Guess
	quota := int(math.Ceil(share * float64(count) / float64(classes)))
	for _, class := range byClass {
		slices.SortStableFunc(class, func(a, b Guess) int { return cmp.Compare(sureness(b), sureness(a)) })
		kept := min(quota, int(math.Ceil(share*float64(len(class)))))
		for i := 0; i < quota && kept > 0; i++ {
			guesses = append(guesses, class[i%kept])
		}
	}
	return guesses
}

// balance reweighs the classes until they have equal shares of the probability
// (Sinkhorn's iteration).
func balance(probabilities []float32, classes, corrections int) {
	for range corrections {
		totals := make([]float32, classes)
		for i, p := range probabilities {
			totals[i%classes] += p
		}
		for row := range slices.Chunk(probabilities, classes) {
			var sum float32
			for c := range row {
				row[c] /= totals[c] + 1e-6
				sum += row[c]
			}
			for c := range row {
				row[c] /= sum
			}
		}
	}
}
