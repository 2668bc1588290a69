package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// maxPool emits kernel.MaxPool.
func (x isa) maxPool() string {
	name := x.begin("maxPool", maxPoolSignature)
	low, high := x.broadcast(slot("low")), x.broadcast(slot("high"))
	dst, winners, taps, tags, area := param("dst"), param("winners"), param("taps"), param("tags"), param("area")
	window := GP64()
	row := x.across(slot("n"), func(column, mask reg.Register) {
		from, tap := GP64(), GP64()
		LEAQ(indexed(window, column), from)
		XORQ(tap, tap)
		best, winner := x.constant(float32(math.Inf(-1))), x.broadcast(at(tags))
		top := newLabel("tap")
		place(top)
		value := x.load(indexed(from, offsetAt(indexed(taps, tap))))
		x.replace(winner, x.compare(value, greater, best), x.broadcast(indexed(tags, tap)))
		VMAXPS(value, best, best)
		INCQ(tap)
		CMPQ(tap, area)
		JLT(top)
		x.storeMasked(x.clamp(best, low, high), indexed(dst, column), mask)
		unlessZero(winners, func() { x.storeMasked(winner, indexed(winners, column), mask) })
	})
	repeat(slot("m"), func() {
		MOVQ(pointerAt(param("src"), at(param("windows"))), window)
		row()
		n := byteParam("n")
		ADDQ(n, dst)
		unlessZero(winners, func() { ADDQ(n, winners) })
		ADDQ(Imm(4), slot("windows"))
	})
	end()
	return name
}

// argMax emits kernel.ArgMax: one pass finds a row's maximum, and a second,
// from the right, the first column that holds it.
func (x isa) argMax() string {
	name := x.begin("argMax", "func(winners *int32, best, scores *float32, m int, n int32, bits uint32)")
	winners, best, row, n := param("winners"), param("best"), param("scores"), offsetAt(slot("n"))
	step, none := x.bits(uint32(x.lanes)), x.bits(math.MaxInt32)
	pastEnd := x.apply(VPADDD, x.broadcast(slot("n")), laneNumbers)
	bits := x.broadcast(slot("bits"))
	fromRight := func(body func(scores vector)) {
		column, top := copyOf(n), newLabel("vector")
		place(top)
		body(x.apply(VANDPS, bits, indexed(row, column).Offset(-x.bytes())))
		SUBQ(Imm(uint64(x.lanes)), column)
		JNZ(top)
	}
	repeat(param("m"), func() {
		highest := x.apply(VANDPS, bits, at(row))
		fromRight(func(scores vector) { VMAXPS(scores, highest, highest) })
		x.fold(VMAXPS, highest)
		columns, first := x.load(pastEnd), x.load(none)
		fromRight(func(scores vector) {
			VPSUBD(step, columns, columns)
			x.replace(first, x.compare(highest, equal, scores), columns)
		})
		x.fold(VPMINSD, first)
		VMOVSS(first.AsX(), at(winners))
		VMOVSS(highest.AsX(), at(best))
		ADDQ(Imm(4), winners)
		ADDQ(Imm(4), best)
		LEAQ(indexed(row, n), row)
	})
	end()
	return name
}

// fold combines the lanes of v and leaves the result in each of them.
func (x isa) fold(combine func(...Op), v vector) {
	other := x.vector()
	for _, order := range []uint64{0x4e, 0xb1} { // swap halves, then neighbours
		VPERMILPS(Imm(order), v, other)
		combine(other, v, v)
		if x.wide() {
			VSHUFF32X4(Imm(order), v, v, other)
			combine(other, v, v)
		}
	}
	if !x.wide() {
		VPERM2F128(Imm(1), v, v, other)
		combine(other, v, v)
	}
}
