package experiment

import (
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
)

// problem is all that the default recipe may depend on.
type problem struct {
	shape   []int
	signal  bool
	classes int
	// labelled counts the samples whose labels may be used; pool, all that pretraining may see.
	labelled, pool int
	// imported is set where the network comes from a file.
	imported bool
}

func defaultRecipe(p problem) Recipe {
	r := Recipe{Rule: "whitened", Layers: "first",
		Finetune: train.Options{Steps: 1000, Batch: 64, Optimizer: train.AdamW, Schedule: train.OneCycle, Rate: 0.003}}
	if !p.imported {
		r.Arch = "conv32k5same,maxpool2,bn,relu,conv64k3same,maxpool2,bn,relu"
	}
	if !p.signal {
		r.Finetune.Augment = dataset.Augment{Shift: 0.08}
	}
	if p.labelled >= 200*p.classes {
		r.Validation = 0.05
	}
	return r
}
