package desk

import (
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
)

// Point is the estimated error with some number of labels.
type Point struct {
	Labels int     `json:"labels"`
	Error  float64 `json:"error"`
}

func (d *Desk) labelled() []embedding.Answer {
	return slices.DeleteFunc(slices.Clone(d.answers),
		func(a embedding.Answer) bool { return a.Label == dataset.NoLabel })
}

// plot ends the curve at the present belief.
func (d *Desk) plot() {
	labels := len(d.labelled())
	d.curve = slices.DeleteFunc(d.curve, func(p Point) bool { return p.Labels >= labels })
	if hasEstimate(d.belief, labels) {
		d.curve = append(d.curve, Point{labels, d.belief.Error})
	}
}

// hasEstimate reports whether the classes have enough labels that some can be left out.
func hasEstimate(b embedding.Belief, labels int) bool {
	return b.Probabilities.Rows > 0 && labels >= max(2*b.Probabilities.Cols, 10)
}

// Retrace draws the curve for the labels that the table began with. Other calls go on meanwhile.
func (d *Desk) Retrace() {
	d.mutex.Lock()
	learner, labelled := d.learner.Clone(), d.labelled()
	d.mutex.Unlock()
	const points = 6
	for i := points - 1; i > 0 && d.ctx.Err() == nil; i-- {
		labels := i * len(labelled) / points
		belief, err := learner.Solve(labelled[:labels])
		d.mutex.Lock()
		if err == nil && hasEstimate(belief, labels) && len(d.curve) > 0 && labels < d.curve[0].Labels {
			d.curve = slices.Insert(d.curve, 0, Point{labels, belief.Error})
		}
		d.mutex.Unlock()
	}
}

// levelled reports whether doubling the labels has taken less than a tenth off the error, or half a point.
func levelled(curve []Point, classes int) bool {
	if len(curve) == 0 || curve[len(curve)-1].Labels < max(60, 10*classes) {
		return false
	}
	// Single points are noisy.
	around := func(from, to float64) float64 {
		var sum, count float64
		for _, p := range curve {
			if share := float64(p.Labels) / float64(curve[len(curve)-1].Labels); share >= from && share <= to {
				sum, count = sum+p.Error, count+1
			}
		}
		return sum / count
	}
	before := around(0.4, 0.55)
	return before-around(0.8, 1) < max(before/10, 0.005) // false without such points
}
