package kernel

import (
	"fmt"
	"os"
	"strings"
)

// A Tier is the set of kernels for one instruction set. Where it has none for
// a job, the Go twin runs.
type Tier struct {
	Name     string
	lanes    int // floats in a vector
	tileRows int // rows that a product computes at once

	product     []productFunc // by vectors in a panel, from 1
	channelwise []productFunc // likewise
	gather      []gatherFunc  // by pieces, from 1
	compact     compactFunc
	maxPool     maxPoolFunc
	argMax      argMaxFunc
	toUnit      toUnitFunc
	transpose   transposeFunc
	resample    resampleFunc
	transforms  []transformFunc
	maps        []mapFunc
}

var portable = Tier{Name: "go", lanes: 4, tileRows: 2}

var active, errOverride = choose(os.Getenv("WTAONNX_KERNELS"))

func choose(name string) (*Tier, error) {
	tiers := Tiers()
	var names []string
	for _, t := range tiers {
		if name == "" || strings.EqualFold(name, t.Name) {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return tiers[0], fmt.Errorf("WTAONNX_KERNELS is %q, but this processor runs only %s", name,
		strings.Join(names, ", "))
}

// Tiers returns the tiers that this processor runs, fastest first.
func Tiers() []*Tier { return append(vectorTiers(), &portable) }

// Active returns the tier in use: the fastest, unless the environment variable
// WTAONNX_KERNELS names another. A name that cannot be honoured is an error.
func Active() (*Tier, error) { return active, errOverride }

// Use switches to t until restore is called. It is for tests: nothing may be
// running, and nothing packed under one tier may be used under another.
func (t *Tier) Use() (restore func()) {
	previous := active
	active = t
	return func() { active = previous }
}

// Padded rounds n up to whole vectors.
func Padded(n int) int { return CeilDiv(n, active.lanes) * active.lanes }

// CeilDiv divides, and rounds up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
