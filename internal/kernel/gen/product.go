package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func productName(vectors int, channelwise bool) string {
	if channelwise {
		return fmt.Sprint("channelwise", vectors)
	}
	return fmt.Sprint("product", vectors)
}

// product emits the loop over m rows of one panel of kernel.Product, whose
// tile of sums stays in registers. The last few rows get a lower tile.
func (x isa) product(vectors int, channelwise bool) string {
	name := x.begin(productName(vectors, channelwise), productSignature)
	nextTile, done := newLabel("tile"), newLabel("done")
	ahead := param("ahead")
	ADDQ(slot("b"), ahead)
	place(nextTile)
	for rows := x.tileRows(vectors); rows > 0; {
		lower, lowerRows := newLabel("lower"), min(rows-2, 4)
		CMPQ(slot("m"), Imm(uint64(lowerRows)))
		JLE(lower)
		x.storeTile(x.tile(rows, vectors, channelwise, ahead), done)
		ADDQ(Imm(uint64(4*rows)), slot("rows"))
		JMP(nextTile)
		place(lower)
		rows = lowerRows
	}
	place(done)
	end()
	return name
}

// tile emits the sums of the next rows, and meanwhile fetches memory from ahead on.
func (x isa) tile(height, vectors int, channelwise bool, ahead reg.Register) [][]vector {
	// Sums that are added to come from beyond the cache, so they are sent for now.
	unlessZero(param("add"), func() {
		c, stride := param("c"), byteParam("cStride")
		for range height {
			for v := 0; v < vectors*x.bytes(); v += 64 {
				PREFETCHT0(at(c).Offset(v))
			}
			ADDQ(stride, c)
		}
	})
	sums := make([][]vector, height)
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
	rows := make([]reg.Register, height)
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
	inPairs(param("k"), func(terms int) {
		for term := range terms {
			col := offsetAt(at(cols).Offset(4 * term))
			var right []vector
			for v := range vectors {
				right = append(right, x.load(at(b).Offset((term*vectors+v)*x.bytes())))
			}
			for r, row := range rows {
				var left Op
				if !channelwise {
					left = x.broadcast(indexed(row, col))
				}
				for v := range vectors {
					if channelwise {
						left = indexed(row, col).Offset(v * x.bytes())
					}
					VFMADD231PS(left, right[v], sums[r][v])
				}
			}
		}
		if vectors > 1 && !channelwise {
			PREFETCHT1(at(ahead))
			ADDQ(slot("aheadStep"), ahead)
		}
		ADDQ(Imm(uint64(4*terms)), cols)
		ADDQ(U32(terms*vectors*x.bytes()), b)
	})

	bounds := param("bounds")
	unlessZero(bounds, func() {
		low, high := x.broadcast(at(bounds)), x.broadcast(at(bounds).Offset(4))
		for _, sum := range slices.Concat(sums...) {
			VMAXPS(sum, low, sum)
			VMINPS(sum, high, sum)
		}
	})
	return sums
}

// inPairs emits a loop that takes count items two at a time, after one alone if count is odd.
func inPairs(count reg.Register, body func(items int)) {
	even := newLabel("even")
	TESTQ(U32(1), count)
	JZ(even)
	body(1)
	place(even)
	SHRQ(Imm(1), count)
	unlessZero(count, func() { repeat(count, func() { body(2) }) })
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
