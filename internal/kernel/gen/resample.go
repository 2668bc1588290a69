package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// resample emits kernel.Resample. One vector holds a pixel's row and column,
// and others its channels, which are seldom more than four. It stores whole vectors, which is faster.
func (x isa) resample() string {
	name := x.begin("resample",
		"func(dst, src, places *float32, n, channels int, last [4]float32, lastCell [4]int32, steps [2]int)")
	const fine, toNearest = 256, 8
	last, lastCell := x.load(slot("last", 0)), x.load(slot("lastCell", 0))
	zero, one, scale, unscale := x.zero(), x.constant(1), x.constant(fine), x.constant(1./fine)
	dst, src, places, pixelBytes := param("dst"), param("src"), param("places"), byteParam("channels")
	down, right := copyOf(slot("steps", 0)), copyOf(slot("steps", 1))
	upper, lower := GP64(), GP64()
	// The weights of the nearer and the farther pixel, along each axis.
	weights := [2][2]vector{{x.vector(), x.vector()}, {x.vector(), x.vector()}}
	pixel := x.across(slot("channels"), func(channel, mask reg.Register) {
		mix := func(axis int, near, far vector) vector {
			return x.fma(near, weights[axis][0], x.do(times, far, weights[axis][1]))
		}
		next := GP64()
		LEAQ(Mem{Base: channel, Index: right, Scale: 1}, next)
		along := func(row reg.Register) vector {
			return mix(1, x.loadMasked(indexed(row, channel), mask), x.loadMasked(indexed(row, next), mask))
		}
		VMOVUPS(mix(0, along(upper), along(lower)), indexed(dst, channel))
	})
	repeat(param("n"), func() {
		position, cell, corner := x.vector(), x.vector(), x.vector()
		VMOVSD(at(places), position)
		position = x.do(times, x.do(smaller, x.do(larger, position, zero), last), scale) // NaN becomes zero
		VROUNDPS(Imm(toNearest), position, position)
		position = x.do(times, position, unscale)
		VCVTTPS2DQ(position, cell)
		VPMINSD(lastCell, cell, cell)
		VCVTDQ2PS(cell, corner)
		far := x.do(minus, position, corner)
		for side, both := range []vector{x.do(minus, one, far), far} {
			VPERMILPS(Imm(0x00), both, weights[0][side])
			VPERMILPS(Imm(0x55), both, weights[1][side])
		}
		VMOVQ(cell, lower)
		MOVL(lower.As32(), upper.As32())
		SHRQ(Imm(32), lower)
		IMULQ(down, upper)
		IMULQ(right, lower)
		ADDQ(lower, upper)
		LEAQ(indexed(src, upper), upper)
		LEAQ(indexed(upper, down), lower)
		pixel()
		ADDQ(Imm(8), places)
		ADDQ(pixelBytes, dst)
	})
	end()
	return name
}
