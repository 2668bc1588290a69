package op

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func init() {
	register("Dropout", 1, 3,
		prepareDropout).integersFrom(2).limits("no `training_mode` or mask: it drops values only in training here")
}

func prepareDropout(c *Call) (Result, error) {
	attr(c, "seed", 0) // the run's own seed decides
	ratio := c.scalar(1, attr(c, "ratio", float32(0.5)))
	if mode := c.optional(2); mode != nil && (mode.Const == nil || len(mode.Const.Ints) != 1 ||
		mode.Const.Ints[0] != 0) {
		return Result{}, fmt.Errorf("input training_mode is %w", ErrUnsupported)
	}
	if !(ratio >= 0 && ratio < 1) {
		return Result{}, fmt.Errorf("the ratio %v is not at least 0 and below 1", ratio)
	}
	shape := c.In[0].Shape
	if !c.Training || ratio == 0 || len(shape) == 0 {
		return c.like(0, nil), nil
	}
	return c.like(0, &dropout{Env: c.Env, ratio: ratio, size: graph.Size(shape[1:]),
		id: uint64(crc32.ChecksumIEEE([]byte(c.Node.Name)))}), nil
}

type dropout struct {
	*Env
	ratio float32
	size  int // of one sample
	id    uint64
	mask  []float32
}

func (d *dropout) Forward(in [][]float32, out []float32) {
	kernel.Grow(&d.mask, len(out))
	threshold, factors := uint16(d.ratio*(1<<16)), [2]float32{1 / (1 - d.ratio), 0}
	first := d.First * (len(out) / d.size) / d.Batch
	d.pool.Split(len(out)/d.size, func(_, lo, hi int) {
		for sample := lo; sample < hi; sample++ {
			// A stream for each sample makes the mask independent of threads and ranks.
			var source rand.PCG
			source.Seed(d.Seed^d.id<<32, d.Step<<24^uint64(first+sample))
			mask := d.mask[sample*d.size:][:d.size]
			var bits uint64
			for i := range mask {
				if i%4 == 0 {
					bits = source.Uint64()
				}
				mask[i] = factors[(uint32(uint16(bits))-uint32(threshold))>>31]
				bits >>= 16
			}
		}
		d.apply(out, in[0], lo, hi)
	})
}

func (d *dropout) Backward(_ [][]float32, out, outGrad []float32, inGrad [][]float32) {
	d.pool.Split(len(out)/d.size, func(_, lo, hi int) { d.apply(inGrad[0], outGrad, lo, hi) })
}

func (d *dropout) apply(dst, src []float32, lo, hi int) {
	at := lo * d.size
	kernel.Mul(kernel.Flat((hi-lo)*d.size), kernel.Row(dst[at:]), kernel.Row(src[at:]), kernel.Row(d.mask[at:]))
}
