package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
)

// neonTileRows times neonTileVectors sums leave eight registers for the factors.
const neonTileRows, neonTileVectors = 8, 3

// writeNEON writes the arm64 tier. The kernels that it lacks run in Go.
func writeNEON() {
	var a a64
	var tier bytes.Buffer
	fmt.Fprintf(&tier, "\nvar neon = Tier{\nName: \"neon\", lanes: 4, tileRows: %d,\n", neonTileRows)
	fmt.Fprintf(&tier, "product: []productFunc{%s},\n", each(neonTileVectors, func(n int) string {
		return a.product(n, false)
	}))
	fmt.Fprintf(&tier, "channelwise: []productFunc{%s},\n", each(neonTileVectors, func(n int) string {
		return a.product(n, true)
	}))
	fmt.Fprintf(&tier, "gather: []gatherFunc{%s},\n", each(maxPieces, a.gather))
	fmt.Fprintf(&tier, "maxPool: %s,\n", a.maxPool())
	fmt.Fprintf(&tier, "transforms: []transformFunc{%s},\n", each(len(transforms), func(n int) string {
		return a.transform(transforms[n-1])
	}))
	fmt.Fprintf(&tier, "maps: []mapFunc{\n")
	for _, m := range maps {
		if name, ok := a.elementwise(m); ok {
			fmt.Fprintf(&tier, "map%s: %s,\n", m.name, name)
		}
	}
	fmt.Fprintf(&tier, "},\n}\n")
	writeGo("kernels_arm64.go", fmt.Append(nil, header, "package kernel\n", &tier, &a.stubs))
	write("kernels_arm64.s", fmt.Append(nil, header[:len(header)-1], &a.text))
}

// product emits the loop over m rows of one panel of kernel.Product.
func (a *a64) product(vectors int, channelwise bool) string {
	name := a.begin(productName(vectors, channelwise), productSignature, 0)
	sum := func(row, v int) vreg { return vreg(row*vectors + v) }
	const right, left vreg = 24, 28 // the first of each
	c, stride, m, base := a.param("c"), a.byteParam("cStride"), a.param("m"), a.param("a")
	offsets, bias, add := a.param("rows"), a.param("bias"), a.param("add")
	nextTile, done := a.label("tile"), a.label("done")
	a.place(nextTile)

	for v := range vectors {
		a.vector(eor, sum(0, v), sum(0, v), sum(0, v))
		a.unlessZero(bias, func() { a.emit("FMOVQ %d(%v), F%d", 16*v, bias, sum(0, v)) })
	}
	var rows [neonTileRows]gpr
	for r := range rows {
		rows[r] = a.register()
		a.point(rows[r], base, offsets)
		if r == 0 {
			continue
		}
		// Rows past the last repeat the first, as their offsets may point anywhere.
		a.emit("CMP $%d, %v", r, m)
		a.emit("CSEL GT, %v, %v, %v", rows[r], rows[0], rows[r])
		for v := range vectors {
			a.vector(orr, sum(r, v), sum(0, v), sum(0, v))
		}
	}

	b, cols, col := a.param("b"), a.param("cols"), a.register()
	a.repeat(a.param("k"), func() {
		a.emit("MOVW.P 4(%v), %v", cols, col)
		a.emit("LSL $2, %v", col)
		for v := range vreg(vectors) {
			a.emit("FMOVQ.P 16(%v), F%d", b, right+v)
		}
		for v := 0; channelwise && v < vectors; v++ {
			for r, row := range rows {
				a.transfer(wholeVector.load, left+vreg(r%4), row, col)
				a.vector(fmla, sum(r, v), right+vreg(v), left+vreg(r%4))
			}
			a.emit("ADD $16, %v", col)
		}
		for r := 0; !channelwise && r < len(rows); r++ {
			a.transfer(oneFloat.load, left+vreg(r%4), rows[r], col)
			for v := range vectors {
				a.vector(fmlaFirst, sum(r, v), right+vreg(v), left+vreg(r%4))
			}
		}
	})

	to, lanes := a.register(), a.register()
	a.emit("MOVD %s, %v", a.slot("bounds"), to)
	a.unlessZero(to, func() {
		for _, limit := range []encoding{larger.neon, smaller.neon} {
			a.emit("VLD1R.P 4(%v), [V%d.S4]", to, left)
			for v := range vreg(neonTileRows * vectors) {
				a.vector(limit, v, v, left)
			}
		}
	})
	store := func(sum vreg, w width) {
		a.unlessZero(add, func() {
			a.emit("%s (%v), F%d", w.move, to, left)
			a.vector(plus.neon, sum, sum, left)
		})
		a.emit("%s.P F%d, %d(%v)", w.move, sum, w.bytes, to)
	}
	for r := range rows {
		a.emit("MOVD %v, %v", c, to)
		for v := range vectors - 1 {
			store(sum(r, v), wholeVector)
		}
		last, partial, stored := sum(r, vectors-1), a.label("partial"), a.label("stored")
		a.emit("MOVD %s, %v", a.slot("lastLanes"), lanes)
		a.emit("TBZ $2, %v, %s", lanes, partial)
		store(last, wholeVector)
		a.emit("B %s", stored)
		a.place(partial)
		a.repeat(lanes, func() {
			store(last, oneFloat)
			a.vector(rotate, last, last, last)
		})
		a.place(stored)
		a.emit("ADD %v, %v", stride, c)
		a.emit("SUB $1, %v", m)
		a.emit("CBZ %v, %s", m, done)
	}
	a.emit("B %s", nextTile)
	a.place(done)
	a.emit("RET")
	return name
}

// gather emits kernel.Gather for a few pieces.
func (a *a64) gather(pieces int) string {
	name := a.begin(fmt.Sprint("gather", pieces), gatherSignature, 0)
	const sums, masks, value, spare, laneNumbers vreg = 0, maxPieces, 29, 30, 31
	src, dst, table, scratch := a.param("src"), a.param("dst"), a.param("pieces"), a.register()
	field := func(piece vreg, i int) string { return fmt.Sprintf("%d(%v)", int(piece)*pieceBytes+4*i, table) }
	a.emit("VMOVQ $0x100000000, $0x300000002, V%d", laneNumbers)
	sources := map[vreg]gpr{}
	for p := range vreg(pieces) {
		sources[p] = a.register()
		a.emit("MOVW %s, %v", field(p, 0), scratch)
		a.emit("ADD %v<<2, %v, %v", scratch, src, sources[p])
		a.broadcast(spare, field(p, 2), scratch)
		a.vector(cmgt, masks+p, spare, laneNumbers)
	}
	rowValues, rowOffsets, capacity := a.param("values"), a.param("offsets"), a.byteParam("capacity")
	counts, dstRows, count, row := a.param("counts"), a.param("dstRows"), a.register(), a.register()
	a.repeat(a.param("rows"), func() {
		a.point(row, dst, dstRows)
		a.emit("MOVW.P 4(%v), %v", counts, count)
		a.unlessZero(count, func() {
			for p := range vreg(pieces) {
				a.vector(eor, sums+p, sums+p, sums+p)
			}
			values, offsets := a.copyOf(rowValues), a.copyOf(rowOffsets)
			a.repeat(count, func() {
				a.emit("FMOVS.P 4(%v), F%d", values, value)
				a.emit("MOVW.P 4(%v), %v", offsets, scratch)
				a.emit("LSL $2, %v", scratch)
				for p := range vreg(pieces) {
					a.transfer(wholeVector.load, spare, sources[p], scratch)
					a.vector(fmlaFirst, sums+p, spare, value)
				}
			})
			for p := range vreg(pieces) {
				a.emit("MOVW %s, %v", field(p, 1), scratch)
				a.emit("LSL $2, %v", scratch)
				a.transfer(wholeVector.load, spare, row, scratch)
				a.vector(and, sums+p, sums+p, masks+p)
				a.vector(plus.neon, spare, spare, sums+p)
				a.transfer(wholeVector.store, spare, row, scratch)
			}
		})
		a.emit("ADD %v, %v", capacity, rowValues)
		a.emit("ADD %v, %v", capacity, rowOffsets)
	})
	a.emit("RET")
	return name
}

// maxPool emits kernel.MaxPool.
func (a *a64) maxPool() string {
	name := a.begin("maxPool", maxPoolSignature, 0)
	const low, high, lowest, best, winner, value, tag, better vreg = 0, 1, 2, 3, 4, 5, 6, 7
	dst, winners, src, windows, n := a.param("dst"), a.param("winners"), a.param("src"), a.param("windows"),
		a.param("n")
	window, from, scratch := a.register(), a.register(), a.register()
	a.broadcast(low, a.slot("low"), scratch)
	a.broadcast(high, a.slot("high"), scratch)
	a.broadcast(lowest, math.Float32bits(float32(math.Inf(-1))), scratch)
	a.repeat(a.param("m"), func() {
		a.point(window, src, windows)
		a.across(n, func(column gpr, w width) {
			taps, tags := a.param("taps"), a.param("tags")
			a.vector(orr, best, lowest, lowest)
			a.emit("VLD1R (%v), [V%d.S4]", tags, winner)
			a.repeat(a.param("area"), func() {
				a.point(from, window, taps)
				a.transfer(w.load, value, from, column)
				a.emit("VLD1R.P 4(%v), [V%d.S4]", tags, tag)
				a.vector(fcmgt, better, value, best)
				a.vector(bit, winner, tag, better)
				a.vector(larger.neon, best, best, value)
			})
			a.vector(larger.neon, best, best, low)
			a.vector(smaller.neon, best, best, high)
			a.transfer(w.store, best, dst, column)
			a.unlessZero(winners, func() { a.transfer(w.store, winner, winners, column) })
		})
		a.emit("ADD %v<<2, %v", n, dst)
		a.unlessZero(winners, func() { a.emit("ADD %v<<2, %v", n, winners) })
	})
	a.emit("RET")
	return name
}

// transform emits kernel.Transform.Apply: M·X to the stack, column by column,
// then its rows times Mᵀ to dst.
func (a *a64) transform(t transform) string {
	outs, ins := len(t.matrix), len(t.matrix[0])
	frame := 16 * outs * ins
	name := a.begin("winograd"+t.name, transformSignature, frame)
	const sum, firstFactor, passing vreg = 8, 9, 31 // after a line's inputs
	read, write := a.register(), a.register()
	factors := map[float32]vreg{}
	for _, row := range t.matrix {
		for _, f := range row {
			if f != 0 && factors[f] == 0 && firstFactor+vreg(len(factors)) < passing {
				factors[f] = firstFactor + vreg(len(factors))
				a.broadcast(factors[f], math.Float32bits(f), read)
			}
		}
	}
	// pass multiplies n lines by M. Of each pair of steps, in bytes, the first is
	// along a line and the second to the next line.
	count, from, to := a.register(), a.register(), a.register()
	pass := func(n int, src gpr, srcSteps [2]any, dst gpr, dstSteps [2]any, adds bool) {
		a.emit("MOVD $%d, %v", n, count)
		a.emit("MOVD %v, %v", src, from)
		a.emit("MOVD %v, %v", dst, to)
		a.repeat(count, func() {
			a.emit("MOVD %v, %v", from, read)
			a.emit("MOVD %v, %v", to, write)
			for i := range ins {
				a.emit("FMOVQ (%v), F%d", read, i)
				a.emit("ADD %v, %v", srcSteps[0], read)
			}
			for _, row := range t.matrix {
				multiply := times.neon
				if adds {
					a.emit("FMOVQ (%v), F%d", write, sum)
					multiply = fmla
				}
				for i, f := range row {
					if f == 0 {
						continue
					}
					if factors[f] == 0 {
						a.broadcast(passing, math.Float32bits(f), read)
					}
					a.vector(multiply, sum, vreg(i), cmp.Or(factors[f], passing))
					multiply = fmla
				}
				a.emit("FMOVQ F%d, (%v)", sum, write)
				a.emit("ADD %v, %v", dstSteps[0], write)
			}
			a.emit("ADD %v, %v", srcSteps[1], from)
			a.emit("ADD %v, %v", dstSteps[1], to)
		})
	}
	half, one, halfRow := a.copyOf(fmt.Sprintf("$half-%d(SP)", frame)), "$16", fmt.Sprint("$", 16*ins)
	srcSteps, dstSteps := [2]any{a.byteParam("srcRow"), a.byteParam("srcCol")},
		[2]any{a.byteParam("dstCol"), a.byteParam("dstRow")}
	srcBase, dstBase, srcTiles, dstTiles := a.param("src"), a.param("dst"), a.param("srcTiles"), a.param("dstTiles")
	src, dst := a.register(), a.register()
	a.repeat(a.param("tiles"), func() {
		a.point(src, srcBase, srcTiles)
		a.point(dst, dstBase, dstTiles)
		a.repeat(a.param("vectors"), func() {
			pass(ins, src, srcSteps, half, [2]any{halfRow, one}, false)
			pass(outs, half, [2]any{one, halfRow}, dst, dstSteps, t.adds)
			a.emit("ADD %s, %v", one, src)
			a.emit("ADD %s, %v", one, dst)
		})
	})
	a.emit("RET")
	return name
}
