package main

import (
	"fmt"
	"math"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa hides the differences between the two vector instruction sets.
type isa struct {
	name   string
	lanes  int // floats in a vector
	sums   int // registers that a product's tile can have
	widest int // vectors in a row of that tile
}

// tileRows returns the rows of a product's tile. Each takes a general register.
func (x isa) tileRows(vectors int) int { return min(x.sums/vectors, 8) }

var (
	avx512 = isa{"avx512", 16, 24, 4}
	avx2   = isa{"avx2", 8, 12, 3}
)

type vector = reg.VecVirtual

// Predicates of VCMPPS. All but notEqual are false for NaN.
const (
	equal    = 0x00
	notEqual = 0x04
	less     = 0x11
	greater  = 0x1e
)

var (
	laneMasks   Mem // 16 set lanes, then 16 clear ones
	laneNumbers Mem // 0 to 15
	packOrders  Mem // for each 8-bit mask, its set lanes' numbers, a byte each
	constants   = map[uint32]Mem{}
	labels      int
)

func declareTables() {
	laneMasks = GLOBL("laneMasks", RODATA|NOPTR)
	for i := range 32 {
		DATA(4*i, U32(math.MaxUint32*uint32(1-i/16)))
	}
	laneNumbers = GLOBL("laneNumbers", RODATA|NOPTR)
	for i := range 16 {
		DATA(4*i, U32(i))
	}
	packOrders = GLOBL("packOrders", RODATA|NOPTR)
	for mask := range 256 {
		var order uint64
		for lane := 7; lane >= 0; lane-- {
			if mask>>lane&1 == 1 {
				order = order<<8 | uint64(lane)
			}
		}
		DATA(8*mask, U64(order))
	}
}

// narrow returns the same instructions on vectors of four floats.
func (x isa) narrow() isa { return isa{name: x.name, lanes: 4} }

// wide reports whether there are mask registers.
func (x isa) wide() bool     { return x.name == avx512.name }
func (x isa) bytes() int     { return 4 * x.lanes }
func (x isa) registers() int { return 2 * x.lanes }

// begin starts a routine and returns its name.
func (x isa) begin(name, signature string) string {
	name += strings.ToUpper(x.name)
	TEXT(name, 0, signature)
	Pragma("noescape")
	labels = 0
	return name
}

func end() {
	VZEROUPPER()
	RET()
}

func newLabel(name string) LabelRef {
	labels++
	return LabelRef(fmt.Sprint(name, labels))
}

func place(l LabelRef) { Label(string(l)) }

// repeat emits body as a loop that runs count times, at least once.
func repeat(count Op, body func()) {
	top := newLabel("loop")
	place(top)
	body()
	DECQ(count)
	JNZ(top)
}

// unlessZero emits body behind a test of r.
func unlessZero(r reg.Register, body func()) {
	skip := newLabel("skip")
	TESTQ(r, r)
	JZ(skip)
	body()
	place(skip)
}

func param(name string) reg.Register { return Load(Param(name), GP64()) }

// byteParam loads a parameter that counts floats, as bytes.
func byteParam(name string) reg.Register {
	r := param(name)
	SHLQ(Imm(2), r)
	return r
}

// slot returns the place of a parameter or one of its elements. Loops count in
// these when registers are short.
func slot(name string, index ...int) Mem { return placeOf(Param(name), index) }

func placeOf(c gotypes.Component, index []int) Mem {
	for _, i := range index {
		c = c.Index(i)
	}
	b, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

func at(base reg.Register) Mem             { return Mem{Base: base} }
func indexed(base, index reg.Register) Mem { return Mem{Base: base, Index: index, Scale: 4} }

func copyOf(r Op) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// offsetAt loads a 32-bit offset.
func offsetAt(m Mem) reg.Register {
	r := GP64()
	MOVLQSX(m, r)
	return r
}

// pointerAt returns the address of base[offset], given where the offset lies.
func pointerAt(base reg.Register, offset Mem) reg.Register {
	r := offsetAt(offset)
	LEAQ(indexed(base, r), r)
	return r
}

func (x isa) vector() vector {
	return map[int]func() vector{4: XMM, 8: YMM, 16: ZMM}[x.lanes]()
}

func (x isa) zero() vector {
	v := x.vector()
	VXORPS(v, v, v)
	return v
}

func (x isa) load(from Op) vector {
	v := x.vector()
	VMOVUPS(from, v)
	return v
}

func (x isa) broadcast(m Op) vector {
	v := x.vector()
	VBROADCASTSS(m, v)
	return v
}

func (x isa) constant(f float32) vector { return x.bits(math.Float32bits(f)) }

func (x isa) bits(b uint32) vector {
	if _, ok := constants[b]; !ok {
		constants[b] = ConstData(fmt.Sprintf("const%08x", b), U32(b))
	}
	return x.broadcast(constants[b])
}

// apply returns a new vector holding "a instruction b". Where either is NaN,
// VMAXPS and VMINPS return b.
func (x isa) apply(instruction func(...Op), a vector, b Op) vector {
	v := x.vector()
	instruction(b, a, v)
	return v
}

// clamp passes NaN on, so that a diverging run is noticed.
func (x isa) clamp(v, low, high vector) vector {
	return x.apply(VMINPS, high, x.apply(VMAXPS, low, v))
}

// firstLanes returns a vector whose first n lanes have every bit set.
func (x isa) firstLanes(n Op) vector {
	table, back := GP64(), copyOf(n)
	LEAQ(laneMasks, table)
	NEGQ(back)
	return x.load(indexed(table, back).Offset(64))
}

// mask selects the first n lanes for loadMasked and storeMasked.
func (x isa) mask(n Op) reg.Register {
	lanes := x.firstLanes(n)
	if !x.wide() {
		return lanes
	}
	k := K()
	VPMOVD2M(lanes, k)
	return k
}

// loadMasked reads only the mask's lanes, or all if it is nil.
func (x isa) loadMasked(m Mem, mask reg.Register) vector {
	v := x.vector()
	switch {
	case mask == nil:
		VMOVUPS(m, v)
	case x.wide():
		VMOVUPS_Z(m, mask, v)
	default:
		VMASKMOVPS(m, mask, v)
	}
	return v
}

func (x isa) storeMasked(v vector, m Mem, mask reg.Register) {
	switch {
	case mask == nil:
		VMOVUPS(v, m)
	case x.wide():
		VMOVUPS(v, mask, m)
	case x.lanes == avx2.lanes:
		storeInPieces(v, m, mask)
	default:
		VMASKMOVPS(v, mask, m)
	}
}

// storeInPieces stores four, two and one of v's first lanes, as the mask asks, which must not be full.
// AMD's processors take several times as long over a masked store.
func storeInPieces(v vector, m Mem, mask reg.Register) {
	lanes, to, rest := GP32(), GP64(), XMM()
	VMOVMSKPS(mask, lanes)
	LEAQ(m, to)
	VMOVAPS(v.AsX(), rest)
	for n := 4; n > 0; n /= 2 {
		skip := newLabel("skip")
		TESTL(U32(1<<(n-1)), lanes)
		JZ(skip)
		switch n {
		case 4:
			VMOVUPS(rest, at(to))
			VEXTRACTF128(Imm(1), v, rest)
		case 2:
			VMOVSD(rest, at(to))
			VMOVHLPS(rest, rest, rest)
		case 1:
			VMOVSS(rest, at(to))
		}
		if n > 1 {
			ADDQ(Imm(uint64(4*n)), to)
			SHRL(Imm(uint64(n)), lanes)
		}
		place(skip)
	}
}

// compare selects the lanes where "a predicate b" holds.
func (x isa) compare(a vector, predicate uint64, b Op) reg.Register {
	var selected reg.Register = YMM()
	if x.wide() {
		selected = K()
	}
	VCMPPS(Imm(predicate), b, a, selected)
	return selected
}

// replace sets the selected lanes of dst to those of src.
func (x isa) replace(dst vector, selected reg.Register, src vector) {
	if x.wide() {
		VBLENDMPS(src, dst, selected, dst)
	} else {
		VBLENDVPS(selected, src, dst, dst)
	}
}

// keep returns v with zero in the lanes that are not selected.
func (x isa) keep(v vector, selected reg.Register) vector {
	kept := x.vector()
	if x.wide() {
		VMOVAPS_Z(v, selected, kept)
	} else {
		VANDPS(selected, v, kept)
	}
	return kept
}

// across emits body for each vector of a row of n floats, with the column in
// a register. The mask is nil except for a last, partial vector.
func (x isa) across(n Mem, body func(column, mask reg.Register)) func() {
	whole, rest := copyOf(n), copyOf(n)
	ANDQ(I8(-x.lanes), whole)
	SUBQ(whole, rest)
	mask := x.mask(rest)
	return func() {
		top, tail, done := newLabel("vector"), newLabel("tail"), newLabel("done")
		column := GP64()
		XORQ(column, column)
		TESTQ(whole, whole)
		JZ(tail)
		place(top)
		body(column, nil)
		ADDQ(Imm(uint64(x.lanes)), column)
		CMPQ(column, whole)
		JLT(top)
		place(tail)
		CMPQ(column, n)
		JEQ(done)
		body(column, mask)
		place(done)
	}
}
