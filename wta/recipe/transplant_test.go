package recipe

import (
	"testing"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

// A model that measures has the same largest output for every sample, so its classes say nothing.
func TestTransplantKeepsMeasurements(t *testing.T) {
	set := fixture.Strokes(300, 1, fixture.InTurn)
	m, err := builder.Build(knownArch("conv8k3,relu,maxpool2,conv8k3,relu").Layers,
		builder.Options{Shape: set.Shape, Classes: set.Classes})
	if err == nil {
		err = train.Fit(t.Context(), m, set, train.Options{Steps: 100})
	}
	if err != nil {
		t.Fatal(err)
	}
	m.Bias(*m.Head(), false)[0] += 100
	for _, c := range []struct {
		Transplant
		kept bool
	}{{Transplant{Always: true}, true}, {Transplant{Always: true, Steps: 1}, false}} {
		changed := m.Clone()
		r, err := c.Run(t.Context(), changed, changed.Layers()[:1], set)
		if err != nil || !r.OneClass || r.NeedsFinetuning == c.kept || r.Explained > 0.9 != c.kept {
			t.Errorf("%d steps give %+v, %v", c.Steps, r.Likeness, err)
		}
	}
}
