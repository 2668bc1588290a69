package main

import (
	"bytes"
	"fmt"
	"math"
)

type transform struct {
	name   string
	matrix [][]float32
	// adds is set where the result is added to its place.
	adds bool
}

// toomCook holds the points at which Winograd's method evaluates a tile, all but ∞. Points that
// are each other's reciprocals magnify rounding least.
type toomCook []float64

var tilings = []struct {
	points  toomCook
	filters []int
}{
	{toomCook{0, math.Sqrt2, -math.Sqrt2, 1 / math.Sqrt2, -1 / math.Sqrt2}, []int{2, 3, 4, 5}},
	{toomCook{0, 1, -1, 2, -2, 0.5, -0.5}, []int{2, 3, 4, 5, 6, 7}},
}

var transforms, winogradTable = listTransforms()

// listTransforms also returns the elements of the kernel's table of them.
func listTransforms() (all []transform, table string) {
	add := func(name string, matrix [][]float32) int {
		all = append(all, transform{name: name, matrix: matrix})
		return len(all) - 1
	}
	for _, t := range tilings {
		p, tile := t.points, len(t.points)+1
		input, level := add(fmt.Sprint("Input", tile), p.inputMatrix()), make([]float32, tile)
		inputGrad := add(fmt.Sprint("InputGrad", tile), transposed(p.inputMatrix()))
		all[inputGrad].adds = true
		for i, point := range p {
			level[i] = float32(p.others(i, 1) / p.others(i, point))
		}
		for _, side := range t.filters {
			filter := p.evaluate(side, func(i int) float64 { return 1 / p.others(i, p[i]) })
			output, sizes := p.evaluate(tile+1-side, func(int) float64 { return 1 }), fmt.Sprint(side, "In", tile)
			table += fmt.Sprintf("{%d, %d, %d, %d, %d, %d, %d, %d, %#v},\n", tile, side, input, inputGrad,
				add("Filter"+sizes, filter), add("Output"+sizes, transposed(output)),
				add("OutputGrad"+sizes, output), add("FilterGrad"+sizes, transposed(filter)), level)
		}
	}
	return all, table
}

// others evaluates the polynomial that is zero at each point but one.
func (p toomCook) others(but int, x float64) float64 {
	product := 1.0
	for i, point := range p {
		if i != but {
			product *= x - point
		}
	}
	return product
}

// inputMatrix holds the coefficients of those polynomials.
func (p toomCook) inputMatrix() (matrix [][]float32) {
	for but := range len(p) + 1 {
		coefficients := append([]float64{1}, make([]float64, len(p))...)
		for i, point := range p {
			for j := len(p); i != but && j >= 0; j-- {
				if coefficients[j] *= -point; j > 0 {
					coefficients[j] += coefficients[j-1]
				}
			}
		}
		row := make([]float32, len(coefficients))
		for j, c := range coefficients {
			row[j] = float32(math.Round(c*1e12) / 1e12) // so that zeros are exact
		}
		matrix = append(matrix, row)
	}
	return matrix
}

// evaluate returns the matrix that evaluates a polynomial at the points.
func (p toomCook) evaluate(coefficients int, scale func(point int) float64) [][]float32 {
	matrix := make([][]float32, len(p))
	for i, point := range p {
		for term := scale(i); len(matrix[i]) < coefficients; term *= point {
			matrix[i] = append(matrix[i], float32(term))
		}
	}
	return append(matrix, append(make([]float32, coefficients-1), 1))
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
	fmt.Fprint(&b, header, "package kernel\n\nvar winograds = []Winograd{\n", winogradTable, "}\n\n",
		"var transforms = []transform{\n")
	for _, t := range transforms {
		fmt.Fprintf(&b, "{%t, [][]float32{ // %s\n", t.adds, t.name)
		for _, row := range t.matrix {
			fmt.Fprintf(&b, "%s,\n", fmt.Sprintf("%#v", row)[len("[]float32"):])
		}
		fmt.Fprint(&b, "}},\n")
	}
	fmt.Fprint(&b, "}\n")
	return b.Bytes()
}
