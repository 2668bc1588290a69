package train

import (
	"math"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// muon moves one layer along its momentum, after bringing each singular value of that
// matrix near one, so that rare directions are learned as fast as common ones (Jordan et al., 2024).
type muon struct {
	step, even linalg.Matrix
	// These have a row and a column for each filter.
	gram, round, total, spare linalg.Matrix
}

func newMuon(filters, size int) *muon {
	square := func() linalg.Matrix { return linalg.New(filters, filters) }
	return &muon{linalg.New(filters, size), linalg.New(filters, size), square(), square(), square(), square()}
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
	linalg.Multiply(pool, m.even, m.evening(pool).Plain(), m.step.Plain())
	kernel.Normalize(m.even.Data, len(m.even.Data), float32(math.Sqrt(float64(kernel.Dot(values, values)))))
	kernel.Blend(values, keep, values, -muonPace*rate, m.even.Data)
}

// evening returns the matrix that evens out the step's singular values. Each round maps s to as + bs³ + cs⁵,
// by a polynomial in the step's Gram matrix. Those are small and symmetric, so the rounds work on them alone.
func (m *muon) evening(pool *parallel.Pool) linalg.Matrix {
	const rounds, a, b, c = 3, 3.4445, -4.775, 2.0315
	applyRound := func(to *linalg.Matrix) {
		linalg.MultiplySymmetric(pool, m.spare, m.round.Plain(), to.Plain())
		*to, m.spare = m.spare, *to
	}
	linalg.Multiply(pool, m.gram, m.step.Plain(), m.step.T())
	for round := range rounds {
		if round > 0 {
			applyRound(&m.gram)
			applyRound(&m.gram)
		}
		linalg.MultiplySymmetric(pool, m.round, m.gram.Plain(), m.gram.Plain())
		kernel.Blend(m.round.Data, c, m.round.Data, b, m.gram.Data)
		for i := range m.round.Rows {
			m.round.Row(i)[i] += a
		}
		if round == 0 {
			copy(m.total.Data, m.round.Data)
		} else {
			applyRound(&m.total)
		}
	}
	return m.total
}
