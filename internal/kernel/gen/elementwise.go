package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/reg"
)

// A mapping describes an elementwise kernel by what it does to one vector of
// each operand. Its twin in package kernel says the same for one float.
type mapping struct {
	name              string
	operands, scalars int
	body              func(e element)
}

// element is one vector's worth of a mapping's operands.
type element struct {
	arithmetic
	scalar []vector
	get    func(operand int) vector
	set    func(operand int, v vector)
}

func (e element) constant(f float32) vector { return e.bits(math.Float32bits(f)) }

func (e element) clamp(v, low, high vector) vector { return e.do(smaller, high, e.do(larger, low, v)) }

// setClamped stores v between the first two scalars.
func (e element) setClamped(operand int, v vector) {
	e.set(operand, e.clamp(v, e.scalar[0], e.scalar[1]))
}

// inside keeps g where y lies strictly between the first two scalars.
func (e element) inside(g, y vector) vector {
	return e.keep(e.keep(g, e.compare(y, greater, e.scalar[0])), e.compare(y, less, e.scalar[1]))
}

// exp returns eᵛ as 2ⁿ·eʳ, with n whole and r small enough for a short series.
func (e element) exp(v vector) vector {
	// Adding 1.5·2²³ rounds to a whole number, and leaves it in the lowest bits.
	const rounder = 3 << 22
	bits := e.fma(v, e.constant(math.Log2E), e.constant(rounder))
	r := e.fma(e.do(minus, bits, e.constant(rounder)), e.constant(-math.Ln2), v)
	series := e.constant(1.0 / 720)
	for _, factorial := range []float32{120, 24, 6, 2, 1, 1} {
		series = e.fma(series, r, e.constant(1/factorial))
	}
	power := e.do(plusBits, e.do(toExponent, bits), e.constant(1))
	return e.do(times, series, power)
}

func (e element) sigmoid(v vector) vector {
	negated := e.clamp(e.do(minus, e.constant(0), v), e.constant(-40), e.constant(40))
	return e.do(over, e.constant(1), e.do(plus, e.exp(negated), e.constant(1)))
}

// sigmoidSlope returns the sigmoid's derivative, given its value.
func (e element) sigmoidSlope(y vector) vector {
	return e.do(times, y, e.do(minus, e.constant(1), y))
}

var maps = []mapping{
	{"Clamp", 2, 2, func(e element) { e.setClamped(0, e.get(1)) }},
	{"ClampGrad", 3, 2, func(e element) { e.set(0, e.inside(e.get(1), e.get(2))) }},
	{"Add", 3, 2, func(e element) { e.setClamped(0, e.do(plus, e.get(1), e.get(2))) }},
	{"Mul", 3, 0, func(e element) { e.set(0, e.do(times, e.get(1), e.get(2))) }},
	{"AddProduct", 3, 0, func(e element) { e.set(0, e.fma(e.get(1), e.get(2), e.get(0))) }},
	{"Scale", 2, 1, func(e element) { e.set(0, e.do(times, e.get(1), e.scalar[0])) }},
	{"Blend", 3, 2, func(e element) {
		e.set(0, e.fma(e.get(1), e.scalar[0], e.do(times, e.get(2), e.scalar[1])))
	}},
	{"Affine", 4, 2, func(e element) { e.setClamped(0, e.fma(e.get(1), e.get(2), e.get(3))) }},
	{"AffineAdd", 5, 2, func(e element) {
		e.setClamped(0, e.do(plus, e.fma(e.get(1), e.get(2), e.get(3)), e.get(4)))
	}},
	{"Moments", 4, 0, func(e element) {
		d := e.do(minus, e.get(2), e.get(3))
		e.set(0, e.do(plus, e.get(0), d))
		e.set(1, e.fma(d, d, e.get(1)))
	}},
	{"NormGradSums", 6, 2, func(e element) {
		g := e.inside(e.get(2), e.get(3))
		e.set(0, e.do(plus, e.get(0), g))
		e.set(1, e.fma(g, e.do(minus, e.get(4), e.get(5)), e.get(1)))
	}},
	{"NormGrad", 7, 2, func(e element) {
		e.set(0, e.fma(e.inside(e.get(1), e.get(2)), e.get(4), e.fma(e.get(3), e.get(5), e.get(6))))
	}},
	{"Adam", 4, 8, func(e element) {
		s := e.scalar
		g := e.do(plus, e.get(1), s[7])
		mean := e.fma(g, s[1], e.do(times, e.get(2), s[0]))
		square := e.fma(e.do(times, g, g), s[3], e.do(times, e.get(3), s[2]))
		e.set(2, mean)
		e.set(3, square)
		step := e.do(over, mean, e.do(plus, e.do(root, square), s[4]))
		e.set(0, e.fma(step, s[5], e.do(times, e.get(0), s[6])))
	}},
	{"AddTagged", 3, 1, func(e element) {
		e.set(0, e.do(plus, e.get(0), e.keep(e.get(1), e.compare(e.get(2), equal, e.scalar[0]))))
	}},
	{"AddAffine", 4, 2, func(e element) {
		y := e.clamp(e.fma(e.get(1), e.get(2), e.get(3)), e.scalar[0], e.scalar[1])
		e.set(0, e.do(plus, y, e.get(0)))
	}},
	{"Root", 2, 0, func(e element) { e.set(0, e.do(root, e.get(1))) }},
	{"RootGrad", 3, 0, func(e element) {
		e.set(0, e.do(over, e.do(times, e.get(2), e.constant(0.5)), e.do(root, e.get(1))))
	}},
	{"Sub", 3, 0, func(e element) { e.set(0, e.do(minus, e.get(1), e.get(2))) }},
	{"Div", 3, 0, func(e element) { e.set(0, e.do(over, e.get(1), e.get(2))) }},
	{"Leaky", 3, 1, func(e element) {
		g := e.get(2)
		result := e.do(times, g, e.scalar[0])
		e.replace(result, e.compare(e.get(1), greater, e.constant(0)), g)
		e.set(0, result)
	}},
	{"Sigmoid", 2, 0, func(e element) { e.set(0, e.sigmoid(e.get(1))) }},
	{"SigmoidGrad", 3, 0, func(e element) { e.set(0, e.do(times, e.sigmoidSlope(e.sigmoid(e.get(1))), e.get(2))) }},
	{"Swish", 2, 1, func(e element) {
		x := e.get(1)
		e.set(0, e.do(times, x, e.sigmoid(e.do(times, x, e.scalar[0]))))
	}},
	{"SwishGrad", 3, 1, func(e element) {
		scaled := e.do(times, e.get(1), e.scalar[0])
		y := e.sigmoid(scaled)
		e.set(0, e.do(times, e.fma(scaled, e.sigmoidSlope(y), y), e.get(2)))
	}},
	{"HardSwish", 2, 4, func(e element) {
		x, s := e.get(1), e.scalar
		e.set(0, e.do(times, x, e.clamp(e.do(plus, e.do(times, x, s[2]), s[3]), s[0], s[1])))
	}},
	{"HardSwishGrad", 3, 4, func(e element) {
		s := e.scalar
		scaled := e.do(times, e.get(1), s[2])
		gate := e.do(plus, scaled, s[3])
		e.set(0, e.do(times, e.do(plus, e.clamp(gate, s[0], s[1]), e.inside(scaled, gate)), e.get(2)))
	}},
}

// elementwise emits the loops over rows and columns around a mapping.
func (x isa) elementwise(m mapping) string {
	name := x.begin("map"+m.name, mapSignature)
	e := element{arithmetic: x}
	for i := range m.scalars {
		e.scalar = append(e.scalar, x.broadcast(slot("scalars", i)))
	}
	rows := make([]reg.Register, m.operands)
	for i := range rows {
		rows[i] = copyOf(slot("operands", i))
	}
	row := x.across(slot("cols"), func(column, mask reg.Register) {
		e.get = func(i int) vector { return x.loadMasked(indexed(rows[i], column), mask) }
		e.set = func(i int, v vector) { x.storeMasked(v, indexed(rows[i], column), mask) }
		m.body(e)
	})
	repeat(param("rows"), func() {
		row()
		for i, r := range rows {
			LEAQ(indexed(r, copyOf(slot("strides", i))), r)
		}
	})
	end()
	return name
}
