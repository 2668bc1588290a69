package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// arithmetic is what mappings are written in, so that one description serves
// every instruction set.
type arithmetic interface {
	// do returns a new vector holding "a op b", or "op a".
	do(op operation, operands ...vector) vector
	// fma returns a·b + c, overwriting c.
	fma(a, b, c vector) vector
	bits(b uint32) vector
	compare(a vector, predicate uint64, b Op) reg.Register
	keep(v vector, selected reg.Register) vector
	replace(dst vector, selected reg.Register, src vector)
}

// An operation works lane by lane. A mapping that uses one without a NEON
// encoding runs as its Go twin on arm64.
type operation struct {
	x86  func(...Op)
	neon encoding
}

// An encoding is an A64 instruction with zeros in place of its registers.
type encoding struct {
	name string
	word uint32
}

var (
	plus  = operation{VADDPS, encoding{"fadd", 0x4e20d400}}
	minus = operation{VSUBPS, encoding{"fsub", 0x4ea0d400}}
	times = operation{VMULPS, encoding{"fmul", 0x6e20dc00}}
	over  = operation{VDIVPS, encoding{"fdiv", 0x6e20fc00}}
	root  = operation{VSQRTPS, encoding{"fsqrt", 0x6ea1f800}}
	// These two pass NaN on if it is their second operand.
	larger  = operation{VMAXPS, encoding{"fmax", 0x4e20f400}}
	smaller = operation{VMINPS, encoding{"fmin", 0x4ea0f400}}
	// These two take floats as their bits.
	plusBits   = operation{VPADDD, encoding{"add", 0x4ea08400}}
	toExponent = operation{func(v ...Op) { VPSLLD(Imm(23), v[0], v[1]) }, encoding{"shl.23", 0x4f375400}}
)

func (x isa) do(op operation, operands ...vector) vector {
	if len(operands) == 2 {
		return x.apply(op.x86, operands[0], operands[1])
	}
	v := x.vector()
	op.x86(operands[0], v)
	return v
}

func (isa) fma(a, b, c vector) vector {
	VFMADD231PS(a, b, c)
	return c
}
