package main

import (
	"bytes"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type transform struct {
	name   string
	matrix [][]float32
}

// The Toom-Cook matrices for the points 0, 1, −1, 2, −2 and ∞. With them a
// 6×6 tile gives 4×4 outputs of a 3×3 filter, or 2×2 of a 5×5 one.
var transforms = []transform{
	{"Input", [][]float32{
		{4, 0, -5, 0, 1, 0},
		{0, -4, -4, 1, 1, 0},
		{0, 4, -4, -1, 1, 0},
		{0, -2, -1, 2, 1, 0},
		{0, 2, -1, -2, 1, 0},
		{0, 4, 0, -5, 0, 1},
	}},
	{"Filter3", evaluate(3, filterScales)},
	{"Filter5", evaluate(5, filterScales)},
	{"Output3", transposed(evaluate(4, unitScales))},
	{"Output5", transposed(evaluate(2, unitScales))},
	{"OutputGrad3", evaluate(4, unitScales)},
	{"OutputGrad5", evaluate(2, unitScales)},
	{"FilterGrad3", transposed(evaluate(3, filterScales))},
	{"FilterGrad5", transposed(evaluate(5, filterScales))},
}

var (
	filterScales = [5]float32{1. / 4, -1. / 6, -1. / 6, 1. / 24, 1. / 24}
	unitScales   = [5]float32{1, 1, 1, 1, 1}
)

// evaluate returns the matrix that evaluates a polynomial at the six points.
func evaluate(coefficients int, scales [5]float32) [][]float32 {
	matrix := make([][]float32, 6)
	for i, point := range []float32{0, 1, -1, 2, -2} {
		for term := scales[i]; len(matrix[i]) < coefficients; term *= point {
			matrix[i] = append(matrix[i], term)
		}
	}
	matrix[5] = append(make([]float32, coefficients-1), 1)
	return matrix
}

func transposed(m [][]float32) [][]float32 {
	t := make([][]float32, len(m[0]))
	for _, row := range m {
		for j, v := range row {
			t[j] = append(t[j], v)
		}
	}
	return t
}

// transformSource declares the transforms and their matrices for the Go twin.
func transformSource() []byte {
	var b bytes.Buffer
	fmt.Fprint(&b, header,
		"package kernel\n\n// The transforms of Winograd convolution; the digit is the filter's side.\nconst (\n")
	for i, t := range transforms {
		fmt.Fprintf(&b, "Winograd%s Transform = %d\n", t.name, i)
	}
	fmt.Fprint(&b, ")\n\nvar transformMatrices = [][][]float32{\n")
	for _, t := range transforms {
		fmt.Fprintf(&b, "Winograd%s: {\n", t.name)
		for _, row := range t.matrix {
			fmt.Fprintf(&b, "%s,\n", fmt.Sprintf("%#v", row)[len("[]float32"):])
		}
		fmt.Fprint(&b, "},\n")
	}
	fmt.Fprint(&b, "}\n")
	return b.Bytes()
}

// transform emits kernel.Transform.Apply: M·X to the stack, column by column,
// then its rows times Mᵀ to dst. Zeros in M cost nothing.
func (x isa) transform(t transform) string {
	name := x.begin("winograd"+t.name, transformSignature)
	outs, ins := len(t.matrix), len(t.matrix[0])
	half := GP64()
	LEAQ(AllocLocal((outs*ins+1)*x.bytes()).Offset(x.bytes()-1), half)
	ANDQ(I8(-x.bytes()), half)
	factors := map[float32]vector{}
	for _, row := range t.matrix {
		for _, f := range row {
			if f = max(f, -f); f != 0 && f != 1 && factors[f] == nil {
				factors[f] = x.constant(f)
			}
		}
	}
	// line multiplies one column or row by M.
	line := func(from reg.Register, fromStep Op, to reg.Register, toStep Op) {
		from, to = copyOf(from), copyOf(to)
		in := make([]vector, ins)
		for i := range in {
			in[i] = x.load(at(from))
			ADDQ(fromStep, from)
		}
		for _, row := range t.matrix {
			VMOVUPS(x.combine(in, row, factors), at(to))
			ADDQ(toStep, to)
		}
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
				line(from, srcRow, to, halfRow)
				ADDQ(slot("srcCol"), from)
				ADDQ(one, to)
			})
			from, to = copyOf(half), copyOf(dst)
			repeat(copyOf(U32(outs)), func() {
				line(from, one, to, dstCol)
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

// combine returns the sum of in[i]·weights[i], given the weights' magnitudes.
func (x isa) combine(in []vector, weights []float32, magnitudes map[float32]vector) vector {
	first := len(weights) - 1
	for first >= 0 && weights[first] != 1 {
		first--
	}
	var sum vector
	if first >= 0 {
		sum = x.load(in[first])
	} else {
		sum = x.zero()
	}
	for i, w := range weights {
		switch {
		case w == 0 || i == first:
		case w == 1:
			VADDPS(in[i], sum, sum)
		case w == -1:
			VSUBPS(in[i], sum, sum)
		case w > 0:
			VFMADD231PS(in[i], magnitudes[w], sum)
		default:
			VFNMADD231PS(in[i], magnitudes[-w], sum)
		}
	}
	return sum
}
