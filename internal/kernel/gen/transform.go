package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transform emits kernel.Transform.Apply: M·X to the stack, column by column,
// then its rows times Mᵀ to dst. Zeros in M cost nothing.
func (x isa) transform(t transform) string {
	name := x.begin("winograd"+t.name, transformSignature)
	outs, ins := len(t.matrix), len(t.matrix[0])
	half := GP64()
	LEAQ(AllocLocal((outs*ins+1)*x.bytes()).Offset(x.bytes()-1), half)
	ANDQ(I8(-x.bytes()), half)
	// Factors stay in registers as far as a line leaves any.
	factors, spare := map[float32]vector{}, x.registers()-ins-5
	for _, f := range slices.Concat(t.matrix...) {
		if f = max(f, -f); f != 0 && f != 1 && factors[f] == nil && len(factors) < spare {
			factors[f] = x.constant(f)
		}
	}
	// line multiplies one column or row by M.
	line := func(from reg.Register, fromStep Op, to reg.Register, toStep Op, adds bool) {
		from, to = copyOf(from), copyOf(to)
		in := make([]vector, ins)
		for i := range in {
			in[i] = x.load(at(from))
			ADDQ(fromStep, from)
		}
		x.multiply(t.matrix, in, factors, func(out vector) {
			if adds {
				VADDPS(at(to), out, out)
			}
			VMOVUPS(out, at(to))
			ADDQ(toStep, to)
		})
	}
	for _, stride := range []string{"dstRow", "dstCol", "srcRow", "srcCol"} {
		SHLQ(Imm(2), slot(stride))
	}
	srcRow, dstCol, one, halfRow := param("srcRow"), param("dstCol"), U32(x.bytes()), U32(ins*x.bytes())
	repeat(slot("tiles"), func() {
		src, dst := pointerAt(param("src"), at(param("srcTiles"))), pointerAt(param("dst"), at(param("dstTiles")))
		repeat(param("vectors"), func() {
			from, to := copyOf(src), copyOf(half)
			repeat(copyOf(U32(ins)), func() {
				line(from, srcRow, to, halfRow, false)
				ADDQ(slot("srcCol"), from)
				ADDQ(one, to)
			})
			from, to = copyOf(half), copyOf(dst)
			repeat(copyOf(U32(outs)), func() {
				line(from, one, to, dstCol, t.adds)
				ADDQ(halfRow, from)
				ADDQ(slot("dstRow"), to)
			})
			ADDQ(one, src)
			ADDQ(one, dst)
		})
		ADDQ(Imm(4), slot("srcTiles"))
		ADDQ(Imm(4), slot("dstTiles"))
	})
	end()
	return name
}

// mirrored splits two lines that differ only in some signs into the part that they
// share and the part that b negates. Opposite points give such lines.
func mirrored(a, b []float32) (even, odd []float32, ok bool) {
	even, odd = make([]float32, len(a)), make([]float32, len(a))
	terms := 0
	for i, v := range a {
		switch {
		case v == 0 && b[i] == 0:
			continue
		case v == b[i]:
			even[i] = v
		case v == -b[i]:
			odd[i] = v
		default:
			return nil, nil, false
		}
		terms++
	}
	return even, odd, terms > 2
}

// multiply passes on each element of matrix·in. Mirrored columns or rows share their multiplications.
func (x isa) multiply(matrix [][]float32, in []vector, factors map[float32]vector, store func(vector)) {
	columns := transposed(matrix)
	for i := 1; i+1 < len(columns); i += 2 {
		if even, odd, ok := mirrored(columns[i], columns[i+1]); ok {
			columns[i], columns[i+1] = even, odd
			in[i], in[i+1] = x.do(plus, in[i], in[i+1]), x.do(minus, in[i], in[i+1])
		}
	}
	for rows := transposed(columns); len(rows) > 0; rows = rows[1:] {
		if len(rows) > 1 {
			if even, odd, ok := mirrored(rows[0], rows[1]); ok {
				a, b := x.combine(in, even, factors), x.combine(in, odd, factors)
				store(x.do(plus, a, b))
				store(x.do(minus, a, b))
				rows = rows[1:]
				continue
			}
		}
		store(x.combine(in, rows[0], factors))
	}
}

// combine returns the sum of in[i]·weights[i], given some of the weights' magnitudes.
func (x isa) combine(in []vector, weights []float32, factors map[float32]vector) (sum vector) {
	first := slices.Index(weights, 1)
	if first >= 0 {
		sum = x.load(in[first])
	} else {
		sum = x.zero()
	}
	for i, w := range weights {
		factor := factors[max(w, -w)]
		if factor == nil && w != 0 && w*w != 1 {
			factor = x.constant(max(w, -w))
		}
		switch {
		case w == 0 || i == first:
		case w == 1:
			VADDPS(in[i], sum, sum)
		case w == -1:
			VSUBPS(in[i], sum, sum)
		case w > 0:
			VFMADD231PS(in[i], factor, sum)
		default:
			VFNMADD231PS(in[i], factor, sum)
		}
	}
	return sum
}
