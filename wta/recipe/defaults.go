package recipe

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// problem is all that the default recipe may depend on. What the samples show is for the checks to find.
type problem struct {
	// shape is what the first layer that learns receives.
	shape   []int
	classes int
	// labelled counts the samples whose labels may be used, and pool all of them.
	labelled, pool int
	// imported is the number of multiplications for a sample, where the network comes from a file.
	imported float64
}

// mostTrust is the weight of the solved model's advice with ten labels a class or fewer.
const mostTrust = 0.85

func defaultRecipe(p problem) Recipe {
	r := Recipe{Rule: defaultRule, Layers: "all", Solve: true, CheckedPool: true, Join: true, Calibrate: true}
	o := train.Options{Batch: 64, Optimizer: train.Muon, Schedule: train.OneCycle, Rate: 0.002,
		WeightDecay: 0.1, Smoothing: 0.1}
	// With more labels, backprop needs less help: from augmentation, from the pool and from advice.
	need := min(10*float64(p.classes)/float64(p.labelled), 1)
	r.Checked = min(max(2*math.Pow(need, 0.3), 0.5), 1)
	shown := min(max(20*p.labelled, min(300*p.labelled, 96_000), 20_000), 480_000)
	if p.pool >= 2*p.labelled {
		guessed := 32 + int(16*math.Sqrt(need))
		o.Batch -= guessed
		o.SelfTraining = train.SelfTraining{Batch: guessed, Trust: mostTrust * math.Sqrt(need)}
		shown = max(shown, min(16*p.pool+300*p.labelled, 400_000))
	}
	switch {
	case p.imported > 0:
		// It may be large, and is already trained.
		r.Layers, r.Join, r.CheckedFilters = "first", false, true
		o.Batch, o.SelfTraining.Batch = o.Batch/2, o.SelfTraining.Batch/2
		o.Optimizer, o.Rate, o.WeightDecay = train.AdamW, 0.0003, 0.05
		shown = min(shown/2, max(int(1.2e12/p.imported), 3200))
	case p.shape[0] > 1 && p.pool >= 20_000: // so many samples in colour can feed a larger network
		r.Arch, shown = knownArch(compactArch(p.shape, 64, 1)), shown-shown/8
	default:
		r.Arch = knownArch(compactArch(p.shape, 32, 0))
	}
	o.Steps = max(shown, p.labelled) / (o.Batch + o.SelfTraining.Batch)
	if r.Finetune = o; p.labelled >= 200*p.classes {
		r.Validation = 0.05
	}
	return r
}

// paceHead suits the rate to a head that learns alone. Each feature adds to how far a step
// moves the logits, so many of them take a lower rate, with the same decay in a step.
func (r *Recipe) paceHead(p problem) {
	const usualFeatures = 1400
	m, err := builder.Build(r.Arch.Layers, builder.Options{Shape: p.shape, Classes: []string{"", " "}})
	if err != nil { // it is imported, or building it for the run will say what is wrong
		return
	}
	slower := max(float64(len(m.Head().Weight.Floats)/m.Head().Filters()/usualFeatures), 1)
	r.Finetune.Rate, r.Finetune.WeightDecay = r.Finetune.Rate/slower, r.Finetune.WeightDecay*slower
}

// compactArch halves the sample until little is left, with more filters each
// time. Extra layers keep that size. Pooling comes straight after convolution, where it saves the most work.
func compactArch(shape []int, filters, extra int) string {
	var words []string
	sides := slices.Clone(shape[1:])
	window := func(word string, size, stride int) {
		words = append(words, word)
		for i := range sides {
			sides[i] = (sides[i]-size)/stride + 1
		}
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
	first := stride + 2
	if stride == 1 {
		first = 5
	}
	if len(sides) == 1 {
		kernel, pool, first = 7, 4, 8*stride+1
	}
	stage(first, stride, pool, false)
	for stage(kernel, 1, pool, false); slices.Min(sides) >= 4*pool; {
		stage(kernel, 1, pool, true)
	}
	for range extra {
		stage(kernel, 1, 1, true)
	}
	stage(kernel, 1, 1, false)
	if side := slices.Min(sides); side > 3 {
		words = append(words, fmt.Sprintf("avgpool%ds%d", side-side/2, side/2))
	}
	return strings.Join(words, ",")
}
