package recipe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// problem is all that the default recipe may depend on.
type problem struct {
	shape   []int
	signal  bool
	classes int
	// labelled counts the samples whose labels may be used; guessable, those
	// that self-training may give labels to, the labelled ones included.
	labelled, guessable int
	// imported is set where the network comes from a file.
	imported bool
}

// Colour images are taken for photographs, whose texture and tint must not be
// learned by heart. Grey ones are taken for shapes, which bend.
func (p problem) photographs() bool { return !p.signal && p.shape[0] > 1 }

func defaultRecipe(p problem) Recipe {
	r := Recipe{Rule: defaultRule, Layers: "all", Arch: knownArch(defaultArch(p)), Finetune: defaultFinetuning(p)}
	if p.imported {
		r.Layers, r.Arch = "first", builder.Arch{}
	}
	if p.labelled >= 200*p.classes {
		r.Validation = 0.05
	}
	return r
}

func defaultFinetuning(p problem) train.Options {
	o := train.Options{Batch: 64, Optimizer: train.AdamW, Schedule: train.OneCycle, Rate: 0.003, WeightDecay: 0.05,
		Smoothing: 0.1}
	// For self-training: the samples in a step, the unlabelled ones among them, and the most in all.
	batch, guessed, mostShown := 64, 32, 384_000
	switch {
	case p.signal:
		// No change is safe for every signal, and self-training needs some.
	case p.photographs():
		o.WeightDecay, o.Augment = 0.3, dataset.Augment{Shift: 0.12, Tint: 0.2, Erase: 0.3}
		o.SelfTraining.Augment = dataset.Augment{Shift: 0.12, Rotate: 10, Stretch: 0.15, Tint: 0.4, Erase: 0.45}
		o.Rate, batch, guessed, mostShown = 0.004, 96, 72, 192_000
	default:
		o.Rate, o.Smoothing, o.Augment = 0.006, 0.2, dataset.Augment{Shift: 0.08, Rotate: 10, Stretch: 0.1, Warp: 0.03}
		o.SelfTraining.Augment = dataset.Augment{Shift: 0.1, Rotate: 15, Stretch: 0.15, Warp: 0.05, Erase: 0.35}
		if p.labelled < 50*p.classes {
			guessed, o.SelfTraining.Augment = 48,
				dataset.Augment{Shift: 0.12, Rotate: 20, Stretch: 0.2, Warp: 0.07, Erase: 0.5}
		}
	}
	shown := max(min(8*p.labelled, 480_000), 48_000, p.labelled)
	switch {
	case p.imported:
		// It may be large, and already trained.
		o.Batch, o.Rate, o.WeightDecay, shown = 32, 0.001, 0.05, max(min(8*p.labelled, 64_000), 9600, p.labelled)
	case !p.signal && p.guessable >= 2*p.labelled:
		o.Batch, o.SelfTraining.Batch, shown = batch-guessed, guessed, max(shown, min(8*p.guessable, mostShown))
	}
	o.Steps = shown / (o.Batch + o.SelfTraining.Batch)
	return o
}

// defaultArch halves the sample until little is left, with more filters each
// time. Pooling comes straight after convolution, where it saves the most work.
func defaultArch(p problem) string {
	var words []string
	sides := slices.Clone(p.shape[1:])
	window := func(word string, size, stride int) {
		words = append(words, word)
		for i := range sides {
			sides[i] = (sides[i]-size)/stride + 1
		}
	}
	filters := 32
	if p.photographs() {
		filters = 64
	}
	stage := func(kernel, stride, pool int, padded bool) {
		word := fmt.Sprintf("conv%dk%d", filters, kernel)
		if stride > 1 {
			word += fmt.Sprint("s", stride)
		}
		if padded || slices.Min(sides) < kernel+2 {
			window(word+"same", 1, stride)
		} else {
			window(word, kernel, stride)
		}
		if pool > 1 && slices.Min(sides) >= 2*pool {
			window(fmt.Sprint("maxpool", pool), pool, pool)
		}
		words, filters = append(words, "bn", "relu"), min(2*filters, 192)
	}
	kernel, pool, stride := 3, 2, min((slices.Min(sides)+47)/48, 4)
	first := 2*stride + 3
	if len(sides) == 1 {
		kernel, pool, first = 7, 4, 8*stride+1
	}
	stage(first, stride, pool, false)
	for stage(kernel, 1, pool, p.photographs()); slices.Min(sides) >= 4*pool; {
		stage(kernel, 1, pool, true)
	}
	stage(kernel, 1, 1, p.photographs())
	// Where a thing lies matters little in a photograph or a recording.
	if side := slices.Min(sides); side > 3 && (p.photographs() || p.signal) {
		words = append(words, fmt.Sprintf("avgpool%ds%d", side-side/2, side/2), "dropout0.3")
	}
	return strings.Join(words, ",")
}
