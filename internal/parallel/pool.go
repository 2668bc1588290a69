// Package parallel splits loops over threads at a cost of well under a
// microsecond each, so that even small operators gain from every core.
package parallel

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long a worker waits for the next loop before it exits. It
// spans the gaps inside a training step, and spares a Pool a Close method.
// Sleeping sooner would cost more, as a sleep can last a millisecond.
const patience = 2 * time.Millisecond

// Pool spreads one loop at a time over its threads. A caller that finds it busy
// runs its own loop alone, in the same parts, so sharing it adds no threads.
type Pool struct {
	busy    atomic.Bool
	parts   []part
	n       int
	body    func(part, lo, hi int)
	pending atomic.Int32
	failure atomic.Pointer[any]
}

type part struct {
	ready   atomic.Bool // has work that nobody has claimed
	staffed atomic.Bool // has a live worker
	_       [120]byte   // keeps neighbours off this cache line
}

// New returns a pool of the given number of threads, or of all if that is zero.
func New(threads int) *Pool {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Pool{parts: make([]part, threads)}
}

// Threads returns the most parts that a loop is cut into.
func (p *Pool) Threads() int { return len(p.parts) }

// Parts returns how many parts Split cuts n items into.
func (p *Pool) Parts(n int) int { return min(n, len(p.parts)) }

// Split cuts 0..n into even parts, calls body on each, and waits for all.
// The cuts depend only on n and the thread count, so sums kept per part come
// out the same in every run. A panic in body reaches the caller.
func (p *Pool) Split(n int, body func(part, lo, hi int)) {
	parts := p.Parts(n)
	if parts <= 1 || !p.busy.CompareAndSwap(false, true) {
		for i := range parts {
			body(i, i*n/parts, (i+1)*n/parts)
		}
		return
	}
	defer p.busy.Store(false)
	p.n, p.body = n, body
	p.pending.Store(int32(parts))
	for i := 1; i < parts; i++ {
		p.parts[i].ready.Store(true)
		if p.parts[i].staffed.CompareAndSwap(false, true) {
			go p.work(i)
		}
	}
	p.run(0)
	// On a busy machine a worker may not have started: do its part for it.
	for i := 1; i < parts; i++ {
		p.claim(i)
	}
	finished := func() bool { return p.pending.Load() == 0 }
	for !spin(finished) {
		time.Sleep(patience / 20)
	}
	if failure := p.failure.Swap(nil); failure != nil {
		panic(*failure)
	}
}

// SplitFlat is Split for n cheap items, such as the floats of a tensor: it
// cuts them in blocks big enough to be worth a thread.
func (p *Pool) SplitFlat(n int, body func(lo, hi int)) {
	const block = 4096
	p.Split((n+block-1)/block, func(_, lo, hi int) { body(lo*block, min(hi*block, n)) })
}

// Try calls body for each of n items, and returns the earliest item's error.
func (p *Pool) Try(n int, body func(part, i int) error) error {
	errs := make([]error, p.Parts(n))
	p.Split(n, func(part, lo, hi int) {
		for i := lo; i < hi; i++ {
			if err := body(part, i); err != nil {
				errs[part] = err
				return
			}
		}
	})
	return cmp.Or(errs...)
}

func (p *Pool) work(i int) {
	for spin(p.parts[i].ready.Load) {
		p.claim(i)
	}
	p.parts[i].staffed.Store(false)
}

func (p *Pool) claim(i int) {
	if p.parts[i].ready.CompareAndSwap(true, false) {
		p.run(i)
	}
}

func (p *Pool) run(i int) {
	defer func() {
		if r := recover(); r != nil {
			failure := r
			p.failure.Store(&failure)
		}
		p.pending.Add(-1)
	}()
	parts := p.Parts(p.n)
	p.body(i, i*p.n/parts, (i+1)*p.n/parts)
}

// spin waits for a condition without sleeping, and gives up after patience.
func spin(condition func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range 10000 {
			if condition() {
				return true
			}
		}
	}
	return false
}
