package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// transpose emits the transposition of a row of 8×8 blocks. Both tiers use it.
func transpose() {
	TEXT("transposeBlocks", 0, "func(dst, src *float32, dstStride, srcStride, blocks int)")
	Pragma("noescape")
	dst, src, dstStride, srcStride := param("dst"), param("src"), byteParam("dstStride"), byteParam("srcStride")
	x := avx2
	repeat(param("blocks"), func() {
		var rows, pairs, quads [8]vector
		from := copyOf(src)
		for i := range rows {
			rows[i] = x.load(at(from))
			ADDQ(srcStride, from)
		}
		for i := 0; i < 8; i += 2 {
			pairs[i], pairs[i+1] = x.apply(VUNPCKLPS, rows[i], rows[i+1]), x.apply(VUNPCKHPS, rows[i], rows[i+1])
		}
		for i := 0; i < 8; i += 2 {
			p := i&4 + i&2/2
			quads[i], quads[i+1] = x.apply(VUNPCKLPD, pairs[p], pairs[p+2]), x.apply(VUNPCKHPD, pairs[p], pairs[p+2])
		}
		for _, halves := range []uint64{0x20, 0x31} {
			for i := range 4 {
				column := x.vector()
				VPERM2F128(Imm(halves), quads[i+4], quads[i], column)
				VMOVUPS(column, at(dst))
				ADDQ(dstStride, dst)
			}
		}
		ADDQ(Imm(32), src)
	})
	end()
}
