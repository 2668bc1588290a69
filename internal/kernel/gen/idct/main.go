// Command idct writes the JPEG decoder's inverse transform for AVX2. Its twin,
// inverseDCTGo, defines it. Run it with go generate in that package.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const rowBytes = 8 * 4

func main() {
	ConstraintExpr("amd64")
	TEXT("inverseDCTAVX2", NOSPLIT, "func(dst *byte, stride int, block *[64]int16, quant *[64]int32, "+
		"weights *[8][8]int32, side int64, shifts *[2]int64, biases *[2]int32)")
	block, quant, weights, between := pointer("block"), pointer("quant"), pointer("weights"), AllocLocal(8*rowBytes)

	var coefficients [8]reg.VecVirtual
	for v := range coefficients {
		coefficients[v] = YMM()
		VPMOVSXWD(block.Offset(v*8*2), coefficients[v])
		VPMULLD(quant.Offset(v*rowBytes), coefficients[v], coefficients[v])
	}
	// between[y][:] = Σ weights[v][y] × coefficients[v][:]
	eachRow("down", 0, func(y, _ reg.Register) reg.VecVirtual {
		return products(func(v int) (Mem, Op) { return weights.Offset(v*rowBytes).Idx(y, 4), coefficients[v] })
	}, func(offset reg.Register, row reg.VecVirtual) { VMOVDQU(row, between.Idx(offset, 1)) })

	// dst[y][:] = Σ between[y][u] × weights[u][:]
	dst, stride := pointer("dst"), Load(Param("stride"), GP64())
	eachRow("across", 1, func(_, offset reg.Register) reg.VecVirtual {
		return products(func(u int) (Mem, Op) {
			return between.Offset(4*u).Idx(offset, 1), weights.Offset(u * rowBytes)
		})
	}, func(_ reg.Register, row reg.VecVirtual) {
		packed := XMM()
		VEXTRACTI128(U8(1), row, packed)
		VPACKSSDW(packed, row.AsX(), packed)
		VPACKUSWB(packed, packed, packed)
		VMOVQ(packed, dst)
		ADDQ(stride, dst.Base)
	})
	VZEROUPPER()
	RET()
	Generate()
}

func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

// products returns the sum of eight scalars, each times a vector.
func products(factors func(i int) (scalar Mem, vector Op)) reg.VecVirtual {
	sum := YMM()
	for i := range 8 {
		scalar, vector := factors(i)
		term := sum
		if i > 0 {
			term = YMM()
		}
		VPBROADCASTD(scalar, term)
		if VPMULLD(vector, term, term); i > 0 {
			VPADDD(term, sum, sum)
		}
	}
	return sum
}

// eachRow loops over the rows of the result: it computes each, rounds it for the axis, and stores it.
func eachRow(label string, axis int, compute func(y, offset reg.Register) reg.VecVirtual,
	store func(offset reg.Register, row reg.VecVirtual)) {
	bias, shift, side, y, offset := YMM(), YMM(), Load(Param("side"), GP64()), GP64(), GP64()
	VPBROADCASTD(pointer("biases").Offset(4*axis), bias)
	VPBROADCASTD(pointer("shifts").Offset(8*axis), shift)
	XORQ(y, y)
	XORQ(offset, offset)
	Label(label)
	row := compute(y, offset)
	VPADDD(bias, row, row)
	VPSRAVD(shift, row, row)
	store(offset, row)
	ADDQ(U8(rowBytes), offset)
	INCQ(y)
	CMPQ(y, side)
	JLT(LabelRef(label))
}
