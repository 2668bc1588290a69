package recipe

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder"
)

func TestDefaultsFitAnyProblem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := problem{shape: []int{rapid.SampledFrom([]int{1, 3}).Draw(t, "channels")}, classes: 10}
		signal := rapid.Bool().Draw(t, "signal")
		if signal && rapid.Bool().Draw(t, "flat") {
			p.shape = append(p.shape, rapid.IntRange(1, 50_000).Draw(t, "length"))
		} else {
			p.shape = append(p.shape, rapid.SliceOfN(rapid.IntRange(1, 300), 2, 2).Draw(t, "sides")...)
		}
		p.labelled = rapid.IntRange(10, 2_000_000).Draw(t, "labelled")
		p.pool = p.labelled * rapid.IntRange(1, 100).Draw(t, "pool")
		r := must(Choices{}.resolve(p))
		m, err := builder.Build(r.Arch.Layers,
			builder.Options{Shape: p.shape, Signal: signal, Classes: []string{"a", "b"}})
		if err != nil {
			t.Fatal(r.Arch, err)
		}
		o := r.Finetune
		if m.ParameterCount() > 3e6 || (o.Steps+1)*(o.Batch+o.SelfTraining.Batch) < p.labelled || o.Augment.Flip ||
			o.SelfTraining.Augment.Flip {
			t.Fatalf("%d parameters for %+v", m.ParameterCount(), r)
		}
	})
}

func TestControlChangesOnlyTheRule(t *testing.T) {
	p := problem{shape: []int{3, 32, 32}, classes: 10, labelled: 500, pool: 20_000}
	pretrained, control := must(Choices{}.resolve(p)), must(Choices{Rule: "None"}.resolve(p))
	if pretrained.Rule != "whitened" || pretrained.Finetune.SelfTraining.Batch == 0 {
		t.Errorf("the default is %+v", pretrained)
	}
	pretrained.Rule = noRule
	if !reflect.DeepEqual(pretrained, control) {
		t.Errorf("the control is %+v", control)
	}
}

func TestAnotherBatchShowsAsManySamples(t *testing.T) {
	p := problem{shape: []int{1, 28, 28}, classes: 10, labelled: 8000, pool: 8000}
	usual := must(Choices{}.resolve(p)).Finetune
	if o := must(Choices{Batch: 4}.resolve(p)).Finetune; 4*o.Steps != usual.Batch*usual.Steps {
		t.Errorf("%d steps of %d", o.Steps, o.Batch)
	}
}

func TestAWideHeadThatLearnsAloneGetsALowerRate(t *testing.T) {
	p := problem{shape: []int{3, 32, 32}, classes: 10, labelled: 8000, pool: 8000}
	usual := must(Choices{}.resolve(p)).Finetune
	if o := must(Choices{Arch: "broad", Freeze: "all"}.resolve(p)).Finetune; o.Rate > usual.Rate/10 {
		t.Errorf("the rate is %v", o.Rate)
	}
	if o := must(Choices{Freeze: "all"}.resolve(p)).Finetune; o.Rate != usual.Rate {
		t.Errorf("a narrow head's rate is %v", o.Rate)
	}
	p.imported = 1
	if o := must(Choices{Freeze: "all"}.resolve(p)).Finetune; o.Rate != defaultRecipe(p).Finetune.Rate {
		t.Errorf("an imported head's rate is %v", o.Rate)
	}
}
