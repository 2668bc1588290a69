package train

import (
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// muon moves one layer along its momentum, after bringing each singular value of that
// matrix near one, so that rare directions are learned as fast as common ones (Jordan et al., 2024).
type muon struct{ step, next, gram, blend linalg.Matrix }

func newMuon(filters, size int) *muon {
	return &muon{linalg.New(filters, size), linalg.New(filters, size), linalg.New(filters, filters),
		linalg.New(filters, filters)}
}

const (
	muonMomentum = 0.9
	// muonPace, times the rate, is a step's length as a share of the weights'. It lets one rate serve AdamW too.
	muonPace = 12
	// mostMuonFilters bounds the cost, which grows with their number cubed.
	mostMuonFilters = 512
)

func (m *muon) follow(pool *parallel.Pool, values, grad, velocity []float32, rate, keep float32) {
	kernel.Blend(velocity, muonMomentum, velocity, 1, grad)
	kernel.Blend(m.step.Data, muonMomentum, velocity, 1, grad)
	kernel.Normalize(m.step.Data, len(m.step.Data), 1)
	// Each round maps a singular value s to as + bs³ + cs⁵.
	const rounds, a, b, c = 3, 3.4445, -4.775, 2.0315
	for range rounds {
		linalg.Multiply(pool, m.gram, m.step.Plain(), m.step.T())
		linalg.Multiply(pool, m.blend, m.gram.Plain(), m.gram.Plain())
		kernel.Blend(m.blend.Data, c, m.blend.Data, b, m.gram.Data)
		for i := range m.blend.Rows {
			m.blend.Row(i)[i] += a
		}
		linalg.Multiply(pool, m.next, m.blend.Plain(), m.step.Plain())
		m.step, m.next = m.next, m.step
	}
	kernel.Normalize(m.step.Data, len(m.step.Data), float32(math.Sqrt(float64(kernel.Dot(values, values)))))
	kernel.Blend(values, keep, values, -muonPace*rate, m.step.Data)
}
