// Package parallel splits loops over threads at a cost of well under a
// microsecond each, so that even small operators gain from every core.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Pool spreads one loop at a time over its threads. A caller that finds it busy
// runs its own loop alone, in the same parts, so sharing it adds no threads.
type Pool struct {
	busy    atomic.Bool
	parts   []part
	n       int
	body    func(part, lo, hi int)
	start   time.Time
	pending atomic.Int32
	done    sync.WaitGroup // counts with pending, for a caller that has spun enough
	failure atomic.Pointer[any]
}

// part is a share of the current loop. The first is the caller's, and each other has a worker.
type part struct {
	ready   atomic.Bool // has work that nobody has claimed
	staffed atomic.Bool // has a live worker
	// Which thread ran it, and when, counted from the loop's start.
	runner       int
	began, ended time.Duration
	account      account
	_            [80]byte // keeps neighbours off this cache line
}

// New returns a pool of the given number of threads, or of all that can run
// at once if that is fewer or the number is zero.
func New(threads int) *Pool {
	if all := runtime.GOMAXPROCS(0); threads <= 0 || threads > all {
		threads = all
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
	p.n, p.body, p.start = n, body, time.Now()
	p.pending.Add(int32(parts))
	p.done.Add(parts)
	for i := 1; i < parts; i++ {
		p.parts[i].ready.Store(true)
		if p.parts[i].staffed.CompareAndSwap(false, true) {
			go p.work(i)
		}
	}
	p.run(0, 0)
	p.claimAll(0)
	spin(func() bool { return p.pending.Load() == 0 })
	p.done.Wait()
	p.settle(parts)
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
	own := &p.parts[i]
	for spin(own.ready.Load) {
		own.account.rest()
		p.claimAll(i)
	}
	own.staffed.Store(false)
}

// claimAll runs a thread's own part, and then those whose workers have not come.
func (p *Pool) claimAll(thread int) {
	for step := range p.parts {
		i := (thread + step) % len(p.parts)
		if ready := &p.parts[i].ready; ready.Load() && ready.CompareAndSwap(true, false) {
			p.run(i, thread)
		}
	}
}

func (p *Pool) run(i, thread int) {
	own, parts := &p.parts[i], p.Parts(p.n)
	own.runner, own.began = thread, time.Since(p.start)
	defer func() {
		if r := recover(); r != nil {
			failure := r
			p.failure.Store(&failure)
		}
		own.ended = time.Since(p.start)
		p.done.Done()
		p.pending.Add(-1)
	}()
	p.body(i, i*p.n/parts, (i+1)*p.n/parts)
}

// settle credits each worker with what it saved the caller in the last loop.
// Parts are even, so the shorter of two is what either takes undisturbed.
func (p *Pool) settle(parts int) {
	first := &p.parts[0]
	for i := 1; i < parts; i++ {
		if other := &p.parts[i]; other.runner != 0 {
			alone := 2 * min(first.ended-first.began, other.ended-other.began)
			p.parts[other.runner].account.add(alone - max(first.ended, other.ended))
		}
	}
}
