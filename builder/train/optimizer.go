package train

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

type optimizer struct {
	*engine.Trainer
	kind    Optimizer
	pool    *parallel.Pool
	groups  []group
	moments [][]float32
	// lastGood holds the latest Values that gave a finite loss.
	lastGood []float32
}

// group is one parameter with its own settings.
type group struct {
	engine.Parameter
	decay   float64
	filters int
	norm    float32
	// muon is nil unless that moves the parameter.
	muon *muon
}

func newOptimizer(m *graph.Model, t *engine.Trainer, opts Options, pool *parallel.Pool) *optimizer {
	o := &optimizer{Trainer: t, kind: opts.Optimizer, pool: pool, lastGood: slices.Clone(t.Values)}
	for range map[Optimizer]int{Momentum: 1, AdamW: 2, Muon: 2}[o.kind] {
		o.moments = append(o.moments, kernel.Alloc[float32](len(t.Grads)))
	}
	layers := map[string]graph.Layer{}
	hidden := map[string]bool{}
	for i, l := range m.Layers() {
		layers[l.Input(1)] = l
		hidden[l.Input(1)] = i > 0 && l.Node != m.Head().Node && l.Is("Conv") && graph.Attr(l.Node, "group", 1) == 1
	}
	for _, p := range t.Parameters {
		g := group{Parameter: p}
		switch l, ok := layers[p.Name]; {
		case ok && l.Weight.FilterNorm > 0:
			g.filters, g.norm = l.Filters(), l.Weight.FilterNorm
		case ok:
			g.decay = opts.WeightDecay
		}
		if o.kind == Muon && hidden[p.Name] && layers[p.Name].Filters() <= mostMuonFilters {
			g.muon = newMuon(layers[p.Name].Filters(), (p.Hi-p.Lo)/layers[p.Name].Filters())
		}
		o.groups = append(o.groups, g)
	}
	return o
}

// update follows the gradient, and reports whether all values are still finite.
func (o *optimizer) update(step int, rate float64) bool {
	statistics := o.Statistics()
	if !finite(statistics) {
		return false
	}
	copy(o.lastGood[len(o.Grads):], statistics)
	var diverged atomic.Bool
	o.pool.SplitFlat(len(o.Grads), func(lo, hi int) {
		const block = 2048 // floats: stays in cache through the passes below
		for _, g := range o.groups {
			for from, end := max(lo, g.Lo), min(hi, g.Hi); from < end && g.muon == nil; from += block {
				to := min(from+block, end)
				copy(o.lastGood[from:to], o.Values[from:to])
				o.follow(from, to, step, rate, float32(1-rate*g.decay))
				if !finite(o.Values[from:to]) {
					diverged.Store(true)
				}
			}
		}
	})
	for _, g := range o.groups {
		if values := o.Values[g.Lo:g.Hi]; g.muon != nil {
			copy(o.lastGood[g.Lo:], values)
			g.muon.follow(o.pool, values, o.Grads[g.Lo:g.Hi], o.moments[0][g.Lo:g.Hi], float32(rate),
				float32(1-rate*g.decay))
			if !finite(values) {
				diverged.Store(true)
			}
		}
		o.pool.Split(g.filters, func(_, lo, hi int) {
			size := (g.Hi - g.Lo) / g.filters
			kernel.Normalize(o.Values[g.Lo+lo*size:g.Lo+hi*size], size, g.norm)
		})
	}
	return !diverged.Load()
}

func (o *optimizer) follow(lo, hi, step int, rate float64, keep float32) {
	values, grad := o.Values[lo:hi], o.Grads[lo:hi]
	switch o.kind {
	case AdamW, Muon:
		const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
		first, second := 1-math.Pow(beta1, float64(step+1)), math.Sqrt(1-math.Pow(beta2, float64(step+1)))
		kernel.AdamStep{Beta1: beta1, Beta2: beta2, Epsilon: float32(epsilon * second),
			Rate: float32(rate * second / first), Keep: keep}.
			Apply(values, grad, o.moments[0][lo:hi], o.moments[1][lo:hi])
	case Momentum:
		velocity := o.moments[0][lo:hi]
		kernel.Blend(velocity, 0.9, velocity, 1, grad)
		kernel.Blend(values, keep, values, float32(-rate), velocity)
	case SGD:
		kernel.Blend(values, keep, values, float32(-rate), grad)
	}
}

// finite also fails values so large that their squares overflow.
func finite(values []float32) bool {
	squares := kernel.Dot(values, values)
	return squares <= math.MaxFloat32
}
