package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const maxTileVectors = 3

func productName(vectors int, channelwise bool) string {
	if channelwise {
		return "channelwise"
	}
	return fmt.Sprint("product", vectors)
}

// product emits the loop over m rows of one panel of kernel.Product, whose
// tile of tileRows × vectors sums stays in registers.
func (x isa) product(vectors int, channelwise bool) string {
	name := x.begin(productName(vectors, channelwise), productSignature)
	nextTile, done := newLabel("tile"), newLabel("done")
	ahead := param("ahead")
	ADDQ(slot("b"), ahead)
	place(nextTile)

	sums := make([][]vector, x.tileRows(vectors))
	for range vectors {
		sums[0] = append(sums[0], x.zero())
	}
	bias := param("bias")
	unlessZero(bias, func() {
		for v, sum := range sums[0] {
			VMOVUPS(at(bias).Offset(v*x.bytes()), sum)
		}
	})
	a, offsets := param("a"), param("rows")
	rows := make([]reg.Register, x.tileRows(vectors))
	for r := range rows {
		rows[r] = pointerAt(a, at(offsets).Offset(4*r))
		if r > 0 {
			// Rows past the last repeat the first, as their offsets may point anywhere.
			CMPQ(slot("m"), Imm(uint64(r)))
			CMOVQLE(rows[0], rows[r])
		}
		for v := 0; r > 0 && v < vectors; v++ {
			sums[r] = append(sums[r], x.load(sums[0][v]))
		}
	}

	b, cols := param("b"), param("cols")
	repeat(param("k"), func() {
		col := offsetAt(at(cols))
		var right []vector
		for v := range vectors {
			right = append(right, x.load(at(b).Offset(v*x.bytes())))
		}
		for r, row := range rows {
			var left Op = indexed(row, col)
			if !channelwise {
				left = x.broadcast(left)
			}
			for v := range vectors {
				VFMADD231PS(left, right[v], sums[r][v])
			}
		}
		if vectors > 1 {
			PREFETCHT1(at(ahead))
			ADDQ(slot("aheadStep"), ahead)
		}
		ADDQ(Imm(4), cols)
		ADDQ(U32(vectors*x.bytes()), b)
	})

	bounds := param("bounds")
	unlessZero(bounds, func() {
		low, high := x.broadcast(at(bounds)), x.broadcast(at(bounds).Offset(4))
		for _, sum := range slices.Concat(sums...) {
			VMAXPS(sum, low, sum)
			VMINPS(sum, high, sum)
		}
	})
	x.storeTile(sums, done)
	ADDQ(Imm(uint64(4*x.tileRows(vectors))), slot("rows"))
	JMP(nextTile)
	place(done)
	end()
	return name
}

// storeTile writes sums to c, or adds them, and jumps to done after row m.
func (x isa) storeTile(sums [][]vector, done LabelRef) {
	c, stride, m, add := param("c"), byteParam("cStride"), param("m"), param("add")
	store := func(lastMask reg.Register) {
		for _, row := range sums {
			masks := make([]reg.Register, len(row))
			masks[len(row)-1] = lastMask
			unlessZero(add, func() {
				for v, sum := range row {
					VADDPS(x.loadMasked(at(c).Offset(v*x.bytes()), masks[v]), sum, sum)
				}
			})
			for v, sum := range row {
				x.storeMasked(sum, at(c).Offset(v*x.bytes()), masks[v])
			}
			ADDQ(stride, c)
			DECQ(m)
			JZ(done)
		}
	}
	// AVX2's masked stores are slow, so whole vectors get a path without them.
	partial, stored := newLabel("partial"), newLabel("stored")
	if !x.wide() {
		CMPQ(slot("lastLanes"), Imm(uint64(x.lanes)))
		JNE(partial)
		store(nil)
		JMP(stored)
		place(partial)
	}
	store(x.mask(slot("lastLanes")))
	place(stored)
	MOVQ(c, slot("c"))
	MOVQ(m, slot("m"))
}
