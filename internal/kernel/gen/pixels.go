package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// toUnit emits kernel.ToUnit for whole vectors.
func (x isa) toUnit() string {
	name := x.begin("toUnit", "func(dst *float32, pixels *byte, vectors int)")
	dst, pixels, white := param("dst"), param("pixels"), x.constant(255)
	repeat(param("vectors"), func() {
		v := x.vector()
		VPMOVZXBD(at(pixels), v)
		VCVTDQ2PS(v, v)
		VMOVUPS(x.do(over, v, white), at(dst))
		ADDQ(Imm(uint64(x.lanes)), pixels)
		ADDQ(Imm(uint64(x.bytes())), dst)
	})
	end()
	return name
}
