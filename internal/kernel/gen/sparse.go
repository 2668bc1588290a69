package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const maxPieces, pieceBytes = 8, 12

// gather emits kernel.Gather for a few pieces, each at most a vector long.
// A piece is three numbers: its source offset, destination offset and length.
func (x isa) gather(pieces int) string {
	name := x.begin(fmt.Sprint("gather", pieces), gatherSignature)
	src, table := param("src"), param("pieces")
	sources := make([]reg.Register, pieces)
	masks := AllocLocal(pieces * x.bytes())
	for p := range sources {
		VMOVUPS(x.firstLanes(offsetAt(at(table).Offset(p*pieceBytes+8))), masks.Offset(p*x.bytes()))
		sources[p] = pointerAt(src, at(table).Offset(p*pieceBytes))
	}
	repeat(slot("rows"), func() {
		count := offsetAt(at(param("counts")))
		unlessZero(count, func() {
			sums := make([]vector, pieces)
			for p := range sums {
				sums[p] = x.zero()
			}
			values, offsets := param("values"), param("offsets")
			repeat(count, func() {
				value, offset := x.broadcast(at(values)), offsetAt(at(offsets))
				for p, sum := range sums {
					VFMADD231PS(indexed(sources[p], offset), value, sum)
				}
				ADDQ(Imm(4), values)
				ADDQ(Imm(4), offsets)
			})
			row, table := pointerAt(param("dst"), at(param("dstRows"))), param("pieces")
			for p, sum := range sums {
				// Lanes past the piece add zero, which is faster than a masked store.
				target := indexed(row, offsetAt(at(table).Offset(p*pieceBytes+4)))
				VANDPS(masks.Offset(p*x.bytes()), sum, sum)
				VADDPS(target, sum, sum)
				VMOVUPS(sum, target)
			}
		})
		step := byteParam("capacity")
		ADDQ(step, slot("values"))
		ADDQ(step, slot("offsets"))
		ADDQ(Imm(4), slot("counts"))
		ADDQ(Imm(4), slot("dstRows"))
	})
	end()
	return name
}

// compact emits kernel.Sparse.Fill: a tag must match in the bits of tagMask,
// and its other bits are added to the offset.
func (x isa) compact() string {
	name := x.begin("compact",
		"func(values *float32, offsets, counts *int32, dense *float32, tags, columns *int32, rows, n, capacity int, "+
			"tag, tagMask int32)")
	wanted, tagMask, zero := x.broadcast(slot("tag")), x.broadcast(slot("tagMask")), x.zero()
	values, offsets, dense, tags, columns := param("values"), param("offsets"), param("dense"), param("tags"),
		param("columns")
	count := GP64()
	row := x.across(slot("n"), func(column, mask reg.Register) {
		value, tag := x.loadMasked(indexed(dense, column), mask), x.loadMasked(indexed(tags, column), mask)
		compared := x.apply(VANDPS, tag, tagMask)
		offset := x.apply(VPADDD, x.apply(VXORPS, tag, compared), x.loadMasked(indexed(columns, column), mask))
		selected, bits := x.compare(value, notEqual, zero), GP64()
		if x.wide() {
			VPCMPEQD(wanted, compared, selected, selected)
			KMOVW(selected, bits.As32())
			VCOMPRESSPS(value, selected, value)
			VCOMPRESSPS(offset, selected, offset)
		} else {
			VANDPS(x.apply(VPCMPEQD, compared, wanted), selected, selected)
			VMOVMSKPS(selected, bits.As32())
			table, order := GP64(), x.vector()
			LEAQ(packOrders, table)
			VPMOVZXBD(Mem{Base: table, Index: bits, Scale: 8}, order)
			VPERMPS(value, order, value)
			VPERMPS(offset, order, offset)
		}
		VMOVUPS(value, indexed(values, count))
		VMOVUPS(offset, indexed(offsets, count))
		POPCNTL(bits.As32(), bits.As32())
		ADDQ(bits, count)
	})
	repeat(slot("rows"), func() {
		XORQ(count, count)
		row()
		MOVL(count.As32(), at(param("counts")))
		ADDQ(Imm(4), slot("counts"))
		capacity, n := byteParam("capacity"), byteParam("n")
		ADDQ(capacity, values)
		ADDQ(capacity, offsets)
		ADDQ(n, dense)
		ADDQ(n, tags)
	})
	end()
	return name
}
