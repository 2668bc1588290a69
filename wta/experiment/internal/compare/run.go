// Package compare decides, from runs over several seeds, whether pretraining helps.
package compare

import (
	"reflect"

	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// Run is what a comparison needs of a finished run.
type Run struct {
	Recipe  recipe.Recipe
	Facts   [][2]string
	History *recipe.History
	// Labels and Test count samples, and Error is measured on the latter.
	Labels, Test    int
	TestFingerprint string
	Error           float64
	// CrossValidated is set where Error is an estimate, from leaving out each of Test labels in turn.
	CrossValidated bool
}

// mnistTest is the fingerprint of MNIST's test images, in their published order.
const mnistTest = "d55ad15812020a12"

// published returns the paper's test error, if the run repeats one of its conditions on MNIST, and otherwise zero.
func (r Run) published() float64 {
	paper, err := recipe.Preset(r.Recipe.Arch.String())
	control := r.Recipe.Rule == "none"
	if err != nil || r.Labels != 60_000 || r.TestFingerprint != mnistTest || !r.Recipe.Unscaled ||
		!reflect.DeepEqual(r.Recipe.Finetune, paper.Finetune) || !control && r.Recipe.Rule != paper.Rule {
		return 0
	}
	return map[string]map[bool]float64{"paper": {true: 0.022, false: 0.011},
		"paper-100": {true: 0.010, false: 0.009}}[paper.Arch.String()][control]
}
