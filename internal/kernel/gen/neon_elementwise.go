package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// recording is the arithmetic of a mapping, noted down so that its vectors can
// be given registers once their lifetimes are known.
type recording struct {
	*a64
	names *reg.Collection
	steps []step
	// lacking is set once the mapping has asked for what NEON is not given.
	lacking bool

	// Steps read these as they are emitted.
	column, scratch gpr
	width           width
}

type step struct {
	vectors []reg.Register
	emit    func(registers []vreg)
}

func (r *recording) note(emit func([]vreg), vectors ...reg.Register) {
	r.steps = append(r.steps, step{vectors, emit})
}

// update notes an instruction that changes its first vector.
func (r *recording) update(e encoding, vectors ...reg.Register) {
	r.lacking = r.lacking || e.word == 0
	r.note(func(v []vreg) { r.vector(e, v...) }, vectors...)
}

// result notes an instruction that fills a new vector.
func (r *recording) result(e encoding, operands ...reg.Register) vector {
	v := r.names.XMM()
	r.update(e, append([]reg.Register{v}, operands...)...)
	return v
}

// source notes any other way to fill a new vector.
func (r *recording) source(emit func(vreg)) vector {
	v := r.names.XMM()
	r.note(func(v []vreg) { emit(v[0]) }, v)
	return v
}

func (r *recording) do(op operation, operands ...vector) vector {
	if len(operands) == 1 {
		return r.result(op.neon, operands[0])
	}
	return r.result(op.neon, operands[0], operands[1])
}

func (r *recording) fma(a, b, c vector) vector {
	r.update(fmla, c, a, b)
	return c
}

func (r *recording) bits(b uint32) vector {
	return r.source(func(v vreg) { r.broadcast(v, b, r.scratch) })
}

func (r *recording) compare(a vector, predicate uint64, b operand.Op) reg.Register {
	if predicate == less {
		return r.result(fcmgt, b.(vector), a)
	}
	return r.result(map[uint64]encoding{equal: fcmeq, greater: fcmgt}[predicate], a, b.(vector))
}

func (r *recording) keep(v vector, selected reg.Register) vector { return r.result(and, v, selected) }

func (r *recording) replace(dst vector, selected reg.Register, src vector) {
	r.update(bit, dst, src, selected)
}

// play emits the steps. The pinned vectors are in the first registers; any
// other holds one from its first step to its last.
func (r *recording) play(pinned []vector) {
	var holders []reg.Register // by register; nil where it is free
	for _, v := range pinned {
		holders = append(holders, v)
	}
	holders = append(holders, make([]reg.Register, 32-len(pinned))...)
	last := map[reg.Register]int{}
	for i, s := range r.steps {
		for _, v := range s.vectors {
			last[v] = i
		}
	}
	for i, s := range r.steps {
		var registers []vreg
		for _, v := range s.vectors {
			if !slices.Contains(holders, v) {
				holders[slices.Index(holders, nil)] = v
			}
			registers = append(registers, vreg(slices.Index(holders, v)))
		}
		s.emit(registers)
		for j := len(pinned); j < len(holders); j++ {
			if last[holders[j]] == i {
				holders[j] = nil
			}
		}
	}
}

// elementwise emits the loops over rows and columns around a mapping, if NEON
// has all that it uses.
func (a *a64) elementwise(m mapping) (name string, ok bool) {
	r := &recording{a64: a, names: reg.NewCollection()}
	rows, strides := make([]gpr, m.operands), make([]gpr, m.operands)
	e := element{arithmetic: r}
	for range m.scalars {
		e.scalar = append(e.scalar, r.names.XMM())
	}
	e.get = func(i int) vector {
		return r.source(func(v vreg) { a.transfer(r.width.load, v, rows[i], r.column) })
	}
	e.set = func(i int, v vector) {
		r.note(func(v []vreg) { a.transfer(r.width.store, v[0], rows[i], r.column) }, v)
	}
	if m.body(e); r.lacking {
		return "", false
	}

	name = a.begin("map"+m.name, mapSignature, 0)
	r.scratch = a.register()
	for i := range m.scalars {
		a.broadcast(vreg(i), a.slot("scalars", i), r.scratch)
	}
	for i := range rows {
		rows[i], strides[i] = a.param("operands", i), a.byteParam("strides", i)
	}
	cols := a.param("cols")
	a.repeat(a.param("rows"), func() {
		a.across(cols, func(column gpr, w width) {
			r.column, r.width = column, w
			r.play(e.scalar)
		})
		for i, row := range rows {
			a.emit("ADD %v, %v", strides[i], row)
		}
	})
	a.emit("RET")
	return name, true
}
