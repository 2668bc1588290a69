package op

import (
	"math"
	"slices"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// CrossEntropy returns the kernel of the training loss. Its inputs are logits
// and targets, one row of each for a sample, and its output is their share in
// the whole batch's mean of −Σ target·log softmax(logit).
func CrossEntropy(e *Env, samples, classes int) Kernel {
	return &crossEntropy{e, classes, make([]float64, samples), make([]float32, samples*classes)}
}

type crossEntropy struct {
	*Env
	classes int
	losses  []float64
	grad    []float32
}

func (c *crossEntropy) Forward(in [][]float32, out []float32) {
	c.pool.Split(len(c.losses), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			at := i * c.classes
			c.losses[i] = c.sample(in[0][at:][:c.classes], in[1][at:], c.grad[at:])
		}
	})
	total := 0.0
	for _, loss := range c.losses {
		total += loss
	}
	out[0] = float32(total / float64(c.Whole))
}

func (c *crossEntropy) sample(logits, targets, grad []float32) float64 {
	highest := slices.Max(logits)
	var sum, weight, loss float64
	for j, logit := range logits {
		e := math.Exp(float64(logit - highest))
		grad[j] = float32(e)
		sum += e
		weight += float64(targets[j])
		loss -= float64(targets[j]) * float64(logit-highest)
	}
	for j := range logits {
		// Gradients this small teach nothing, and lead to slow subnormal numbers.
		const negligible = 1e-12
		if grad[j] = grad[j]*float32(weight/sum) - targets[j]; max(grad[j], -grad[j]) < negligible {
			grad[j] = 0
		}
	}
	return loss + weight*math.Log(sum)
}

func (c *crossEntropy) Backward(_ [][]float32, _, outGrad []float32, inGrad [][]float32) {
	kernel.Scale(inGrad[0], outGrad[0]/float32(c.Whole), c.grad)
}
