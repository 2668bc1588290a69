package recipe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// Recipe is how a run learns, with every default filled in.
type Recipe struct {
	// Arch is the network. It is zero for an imported one.
	Arch builder.Arch `json:"arch,omitzero"`
	// Variance is that of builder.Options.
	Variance float64 `json:"variance,omitempty"`

	// Rule, Layers, PretrainSteps, PretrainRate and Unscaled are those of wta.Options.
	Rule          string  `json:"rule"`
	Layers        string  `json:"layers"`
	PretrainSteps int     `json:"pretrain_steps,omitempty"`
	PretrainRate  float64 `json:"pretrain_rate,omitempty"`
	Unscaled      bool    `json:"unscaled,omitempty"`
	// MixEvery is the number of fine-tuning steps between competitive updates, 0 for none.
	MixEvery int `json:"mix_every,omitempty"`

	// Solve first solves a classifier in closed form, and tries further choices on the labels.
	Solve bool `json:"solve,omitempty"`
	// Checked is the strength, up to 1, at which the changes that those checks find harmless augment the samples.
	Checked float64 `json:"checked_augment,omitempty"`
	// CheckedPool leaves it to them whether there is self-training.
	CheckedPool bool `json:"checked_pool,omitempty"`
	// CheckedFilters keeps an imported model's filters unless the labels prefer the rule's.
	CheckedFilters bool `json:"checked_filters,omitempty"`
	// Calibrate scales the logits in the end, so that the probabilities mean what they say.
	Calibrate bool `json:"calibrate,omitempty"`
	// Join adds the solved classifier's logits to the network's.
	Join bool `json:"join,omitempty"`

	// Finetune is skipped if its Steps is zero.
	Finetune train.Options `json:"finetune"`
	// Validation is the share of the labels held out to choose the best
	// weights, where the data brings no validation set. At zero, the last win.
	Validation float64 `json:"validation,omitempty"`
}

// CrossValidates reports whether the recipe can estimate its error without a
// test set. It can if its model ends in, or starts from, the one that it solves.
func (r Recipe) CrossValidates() bool { return r.Join || r.Solve && r.Arch.IsZero() }

// Preset returns a named recipe.
func Preset(name string) (Recipe, error) {
	steps, ok := map[string]int{"paper": 15_000, "paper-100": 30_000}[name]
	if !ok {
		return Recipe{}, fmt.Errorf("no preset %q: choose paper or paper-100", name)
	}
	return Recipe{
		Arch: knownArch(name), Variance: 1,
		Rule: "paper", Layers: "first", PretrainSteps: steps, PretrainRate: wta.PaperRate, Unscaled: true,
		Finetune: train.Options{Steps: 5000, Batch: 100, Optimizer: train.SGD, Schedule: train.Constant, Rate: 0.01},
	}, nil
}

// knownArch parses a network that this package has written.
func knownArch(text string) (arch builder.Arch) {
	_ = arch.UnmarshalText([]byte(text))
	return arch
}

// Stages returns what the recipe does to a model that it starts from.
func (r Recipe) Stages(m *graph.Model) (stages []Stage, err error) {
	rule, err := wta.RuleNamed(r.Rule)
	if err != nil {
		return nil, usage.Mark(err)
	}
	competition := wta.Options{Rule: rule, Layers: r.Layers, Steps: r.PretrainSteps, Rate: r.PretrainRate,
		Unscaled: r.Unscaled, KeepGraph: r.Arch.IsZero()}
	layers, err := wta.Layers(m, r.Layers)
	if err == nil && r.Finetune.Frozen != "" {
		_, err = m.Select(r.Finetune.Frozen)
	}
	rectifies := slices.ContainsFunc(r.Arch.Layers, func(l builder.Layer) bool {
		_, is := l.(builder.Rectify)
		return is
	})
	for depth, layer := range layers {
		stage := compete{layer.Name, competition}
		if rectifies {
			stage.opts = things.rectified(competition, depth)
		}
		if r.CheckedFilters {
			stages = append(stages, competeIfBetter{stage})
		} else {
			stages = append(stages, stage)
		}
	}
	// A wide network of its own comes first, so that there soon is a model to use.
	if r.Solve && r.Arch.IsZero() {
		stages = append(stages, solve{imported: true})
	} else if r.Solve {
		stages = slices.Insert(stages, 0, Stage(solve{rule: rule}))
	}
	if stages = append(stages, finetune{r, competition}); r.Calibrate {
		stages = append(stages, finish{r})
	}
	return stages, usage.Mark(err)
}

// Facts describes the recipe to a person, as names and their values.
func (r Recipe) Facts() [][2]string {
	o, facts := r.Finetune, [][2]string{{"pretrain", describePretraining(r)}}
	if r.Solve && r.Arch.IsZero() {
		facts = append(facts, [2]string{"solve", "a head on the model's features, in closed form"})
	} else if r.Solve {
		facts = slices.Insert(facts, 0, [2]string{"solve", "a head on a wide competitive network, in closed form"})
	}
	augment := func(a dataset.Augment) string {
		if r.Checked > 0 {
			return strings.TrimPrefix(formatAugment(a)+" and ", "none and ") + "as the checks allow"
		}
		return formatAugment(a)
	}
	if o.Steps == 0 {
		return append(facts, [2]string{"fine-tune", "skipped"})
	}
	facts = append(facts, [2]string{"fine-tune", fmt.Sprintf(
		"%d steps of %d, %s, %s at rate %.4g, weight decay %.4g, smoothing %g, frozen %s, augment %s", o.Steps,
		o.Batch, o.Optimizer, o.Schedule, o.Rate, o.WeightDecay, o.Smoothing, cmp.Or(o.Frozen, "none"),
		augment(o.Augment))})
	if self := o.SelfTraining; self.Batch > 0 {
		text := fmt.Sprintf("%d more samples in a step, augment %s", self.Batch, augment(self.Augment))
		if r.CheckedPool {
			text += ", if the pool has the labels' classes"
		}
		facts = append(facts, [2]string{"self-train", text})
	}
	return facts
}

func describePretraining(r Recipe) string {
	if r.Rule == noRule {
		return "none"
	}
	text := fmt.Sprintf("rule %s, layers %s, until converged", r.Rule, r.Layers)
	if r.PretrainSteps > 0 {
		text = fmt.Sprintf("rule %s, layers %s, %d steps", r.Rule, r.Layers, r.PretrainSteps)
	}
	if r.PretrainRate > 0 {
		text += fmt.Sprintf(" at rate %g", r.PretrainRate)
	}
	if r.CheckedFilters {
		text += ", if the labels prefer that to the model's own filters"
	}
	if r.MixEvery > 0 {
		text += fmt.Sprintf(", and again after every %d steps of fine-tuning", r.MixEvery)
	}
	return text
}
