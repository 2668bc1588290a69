package experiment

import (
	"fmt"
	"reflect"

	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
)

// Recipe is how a run learns, with every default filled in.
type Recipe struct {
	// Arch is the network, as builder.Parse reads it. It is empty for an imported one.
	Arch string `json:"arch,omitempty"`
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

	// Finetune is skipped if its Steps is zero.
	Finetune train.Options `json:"finetune"`
	// Validation is the share of the labels held out to choose the best
	// weights, where the data brings no validation set. At zero, the last win.
	Validation float64 `json:"validation,omitempty"`
}

// preset returns a named recipe.
func preset(name string) (Recipe, error) {
	steps, ok := map[string]int{"paper": 15_000, "paper-100": 30_000}[name]
	if !ok {
		return Recipe{}, fmt.Errorf("no preset %q: choose paper or paper-100", name)
	}
	return Recipe{
		Arch: name, Variance: 1,
		Rule: "paper", Layers: "first", PretrainSteps: steps, PretrainRate: wta.PaperRate, Unscaled: true,
		Finetune: train.Options{Steps: 5000, Batch: 100, Optimizer: train.SGD, Schedule: train.Constant, Rate: 0.01},
	}, nil
}

// published returns the paper's test error, if a run repeats one of its
// conditions on data of MNIST's size, and otherwise zero.
func published(p Plan) float64 {
	r, err := preset(p.Recipe.Arch)
	control := p.Recipe.Rule == noRule
	if err != nil || p.Train != 60_000 || p.Test != 10_000 || !reflect.DeepEqual(p.Recipe.Finetune, r.Finetune) ||
		!p.Recipe.Unscaled || !control && p.Recipe.Rule != r.Rule {
		return 0
	}
	return map[string]map[bool]float64{"paper": {true: 0.022, false: 0.011}, "paper-100": {true: 0.010, false: 0.009}}[r.Arch][control]
}
