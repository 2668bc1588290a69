package main

import (
	"bytes"
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type transform struct {
	name   string
	matrix [][]float32
}

// The Toom-Cook matrices for these points and ∞. With them a 6×6 tile gives the
// outputs of a filter of 2×2 to 5×5. Points that are each other's reciprocals
// magnify rounding half as much as the usual 0, ±1 and ±2.
var points = []float64{0, math.Sqrt2, -math.Sqrt2, 1 / math.Sqrt2, -1 / math.Sqrt2}

const tileSide, smallestFilter, largestFilter = 6, 2, 5

var transforms = func() []transform {
	all := []transform{{"Input", inputMatrix()}}
	for side := smallestFilter; side <= largestFilter; side++ {
		filter := evaluate(side, func(i int) float64 { return 1 / others(i, points[i]) })
		output := evaluate(tileSide+1-side, func(int) float64 { return 1 })
		all = append(all, transform{fmt.Sprint("Filter", side), filter},
			transform{fmt.Sprint("Output", side), transposed(output)},
			transform{fmt.Sprint("OutputGrad", side), output},
			transform{fmt.Sprint("FilterGrad", side), transposed(filter)})
	}
	return all
}()

// others evaluates the polynomial that is zero at each point but one.
func others(but int, x float64) float64 {
	product := 1.0
	for i, point := range points {
		if i != but {
			product *= x - point
		}
	}
	return product
}

// inputMatrix holds the coefficients of those polynomials.
func inputMatrix() (matrix [][]float32) {
	for but := range tileSide {
		coefficients := [tileSide]float64{1}
		for i, point := range points {
			for j := tileSide - 1; i != but && j >= 0; j-- {
				if coefficients[j] *= -point; j > 0 {
					coefficients[j] += coefficients[j-1]
				}
			}
		}
		row := make([]float32, tileSide)
		for j, c := range coefficients {
			row[j] = float32(math.Round(c*1e12) / 1e12) // so that zeros are exact
		}
		matrix = append(matrix, row)
	}
	return matrix
}

// evaluate returns the matrix that evaluates a polynomial at the six points.
func evaluate(coefficients int, scale func(point int) float64) [][]float32 {
	matrix := make([][]float32, tileSide)
	for i, point := range points {
		for term := scale(i); len(matrix[i]) < coefficients; term *= point {
			matrix[i] = append(matrix[i], float32(term))
		}
	}
	matrix[tileSide-1] = append(make([]float32, coefficients-1), 1)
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
	fmt.Fprint(&b, header, "package kernel\n\n",
		"// WinogradLevel, as a row and as a column, is the tile whose outputs are all one.\n",
		"var WinogradLevel = [...]float32{")
	for i, point := range points {
		fmt.Fprint(&b, float32(others(i, 1)/others(i, point)), ", ")
	}
	fmt.Fprint(&b, "0}\n\nvar transformMatrices = [][][]float32{\n")
	for _, t := range transforms {
		fmt.Fprintf(&b, "{ // %s\n", t.name)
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
