package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// a64 writes arm64 assembly. Go's assembler knows the integer instructions and
// most loads and stores; vector arithmetic goes in as words.
type a64 struct {
	text, stubs bytes.Buffer
	signature   *gotypes.Signature
	free        []gpr
	labels      int
}

type (
	// gpr is a general register.
	gpr int
	// vreg is a vector register of four floats.
	vreg int
)

func (r gpr) String() string { return fmt.Sprint("R", int(r)) }

// usable leaves out the registers that are spoken for: R18 by macOS and
// Windows, R27 by the assembler, and R28 to R30 by the runtime.
var usable = []gpr{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25, 26}

// Encodings beyond those of the operations, all on four 32-bit lanes.
var (
	fmla      = encoding{"fmla", 0x4e20cc00}       // d += n·m
	fmlaFirst = encoding{"fmla.first", 0x4f801000} // d += n·m[0]
	fcmeq     = encoding{"fcmeq", 0x4e20e400}      // d = n == m
	fcmgt     = encoding{"fcmgt", 0x6ea0e400}      // d = n > m
	cmgt      = encoding{"cmgt", 0x4ea03400}       // d = n > m, as integers
	and       = encoding{"and", 0x4e201c00}
	orr       = encoding{"orr", 0x4ea01c00}
	eor       = encoding{"eor", 0x6e201c00}
	bit       = encoding{"bit", 0x6ea01c00}   // d = n where m is set
	rotate    = encoding{"ext.4", 0x6e002000} // d = n[1], n[2], n[3], m[0]
)

// A width is how much of a vector register a load or store moves.
type width struct {
	bytes int
	move  string
	// These add two registers for the address, which Go's FMOVQ cannot.
	load, store encoding
}

var (
	oneFloat    = width{4, "FMOVS", encoding{"ldr.s", 0xbc606800}, encoding{"str.s", 0xbc206800}}
	wholeVector = width{16, "FMOVQ", encoding{"ldr.q", 0x3ce06800}, encoding{"str.q", 0x3ca06800}}
)

func (a *a64) emit(format string, args ...any) { fmt.Fprintf(&a.text, "\t"+format+"\n", args...) }

// vector emits an instruction on the registers d, n and, if it has one, m.
func (a *a64) vector(e encoding, registers ...vreg) {
	var names []string
	for i, v := range registers {
		if v > 31 {
			panic("out of vector registers")
		}
		e.word |= uint32(v) << []int{0, 5, 16}[i]
		names = append(names, fmt.Sprint("v", v))
	}
	a.emit("WORD $0x%08x // %s %s", e.word, e.name, strings.Join(names, ", "))
}

// transfer emits a load or store of v, at offset bytes from base.
func (a *a64) transfer(e encoding, v vreg, base, offset gpr) {
	a.emit("WORD $0x%08x // %s v%d, %v, %v", e.word|uint32(v)|uint32(base)<<5|uint32(offset)<<16, e.name, v, base,
		offset)
}

// begin starts a routine with a frame of the given bytes, and returns its name.
func (a *a64) begin(name, signature string, frame int) string {
	parsed, err := gotypes.ParseSignature(signature)
	if err != nil {
		panic(err)
	}
	name += "NEON"
	a.signature, a.free, a.labels = parsed, usable, 0
	fmt.Fprintf(&a.stubs, "\n//go:noescape\nfunc %s%s\n", name, strings.TrimPrefix(signature, "func"))
	fmt.Fprintf(&a.text, "\n// %s\nTEXT ·%s(SB), 0, $%d-%d\n", signature, name, frame, parsed.Bytes())
	return name
}

// register returns one that the routine has not yet used.
func (a *a64) register() gpr {
	r := a.free[0]
	a.free = a.free[1:]
	return r
}

// slot returns the place of a parameter or one of its elements.
func (a *a64) slot(name string, index ...int) string {
	return placeOf(a.signature.Params().Lookup(name), index).Asm()
}

func (a *a64) param(name string, index ...int) gpr {
	r := a.register()
	a.emit("MOVD %s, %v", a.slot(name, index...), r)
	return r
}

// byteParam loads a parameter that counts floats, as bytes.
func (a *a64) byteParam(name string, index ...int) gpr {
	r := a.param(name, index...)
	a.emit("LSL $2, %v", r)
	return r
}

func (a *a64) copyOf(from any) gpr {
	r := a.register()
	a.emit("MOVD %v, %v", from, r)
	return r
}

// point sets r to the address of base[offset], where the offset is the next in a
// table, which it advances.
func (a *a64) point(r, base, table gpr) {
	a.emit("MOVW.P 4(%v), %v", table, r)
	a.emit("ADD %v<<2, %v, %v", r, base, r)
}

// broadcast fills v with a 32-bit word from memory, or with a constant.
func (a *a64) broadcast(v vreg, from any, scratch gpr) {
	if bits, ok := from.(uint32); ok {
		a.emit("MOVD $0x%08x, %v", bits, scratch)
	} else {
		a.emit("MOVWU %v, %v", from, scratch)
	}
	a.emit("VDUP %v, V%d.S4", scratch, v)
}

func (a *a64) label(name string) string {
	a.labels++
	return fmt.Sprint(name, a.labels)
}

func (a *a64) place(label string) { fmt.Fprintf(&a.text, "%s:\n", label) }

// repeat emits body as a loop that runs count times, at least once.
func (a *a64) repeat(count gpr, body func()) {
	top := a.label("loop")
	a.place(top)
	body()
	a.emit("SUB $1, %v", count)
	a.emit("CBNZ %v, %s", count, top)
}

// unlessZero emits body behind a test of r.
func (a *a64) unlessZero(r gpr, body func()) {
	skip := a.label("skip")
	a.emit("CBZ %v, %s", r, skip)
	body()
	a.place(skip)
}

// across emits body for each vector of a row of n floats and then, as NEON has
// no masks, for each float that is left. Body gets the column in bytes.
func (a *a64) across(n gpr, body func(column gpr, w width)) {
	column, count := a.copyOf("ZR"), a.register()
	for _, part := range []struct {
		count string
		width
	}{{"LSR $2", wholeVector}, {"AND $3", oneFloat}} {
		a.emit("%s, %v, %v", part.count, n, count)
		a.unlessZero(count, func() {
			a.repeat(count, func() {
				body(column, part.width)
				a.emit("ADD $%d, %v", part.bytes, column)
			})
		})
	}
}
