package experiment

import (
	"cmp"
	"fmt"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/graph"
)

// Plan is what a run is going to do.
type Plan struct {
	// Dir is the run's folder.
	Dir    string `json:"-"`
	Recipe Recipe `json:"recipe"`
	// Shape is one sample's, and Classes names the model's outputs.
	Shape   []int    `json:"shape"`
	Classes []string `json:"classes"`
	// Train and Validation count the labels used. Pool counts the samples that
	// are learned from without labels.
	Train      int `json:"train_samples"`
	Validation int `json:"validation_samples"`
	Test       int `json:"test_samples"`
	Pool       int `json:"pool_samples"`
	// TestFingerprint identifies the test samples.
	TestFingerprint string `json:"test_fingerprint"`

	Parameters int    `json:"parameters"`
	KernelTier string `json:"kernel_tier"`
	Threads    int    `json:"-"`
	Ranks      int    `json:"-"`
	// Estimate is roughly how long the rest of the run will take.
	Estimate time.Duration `json:"-"`
}

// Facts describes the data and the recipe to a person, as names and their values.
func (p Plan) Facts() [][2]string {
	r, o := p.Recipe, p.Recipe.Finetune
	facts := [][2]string{
		{"data", fmt.Sprintf("%s, %d classes; %d labels to train on, %d to validate, %d to test; %d samples to learn from without labels",
			graph.FormatShape(p.Shape), len(p.Classes), p.Train, p.Validation, p.Test, p.Pool)},
		{"network", fmt.Sprintf("%s (%d parameters)", cmp.Or(r.Arch, "imported"), p.Parameters)},
		{"pretrain", describePretraining(r)},
	}
	if o.Steps == 0 {
		return append(facts, [2]string{"fine-tune", "skipped"})
	}
	facts = append(facts, [2]string{"fine-tune", fmt.Sprintf("%d steps of %d, %s, %s at rate %g, weight decay %g, smoothing %g, frozen %s, augment %s",
		o.Steps, o.Batch, o.Optimizer, o.Schedule, o.Rate, o.WeightDecay, o.Smoothing, cmp.Or(o.Frozen, "none"), formatAugment(o.Augment))})
	if self := o.SelfTraining; self.Batch > 0 {
		facts = append(facts, [2]string{"self-train", fmt.Sprintf("%d more samples in a step, augment %s", self.Batch, formatAugment(self.Augment))})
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
	if r.MixEvery > 0 {
		text += fmt.Sprintf(", and again after every %d steps of fine-tuning", r.MixEvery)
	}
	return text
}
