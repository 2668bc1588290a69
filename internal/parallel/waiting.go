package parallel

import (
	"sync/atomic"
	"time"
)

// patience is how long a thread spins for another before it gives up its core.
// It spans the gaps inside a training step. A worker then exits, which spares a Pool a Close method.
const patience = 250 * time.Microsecond

// spin waits for a condition without sleeping, and gives up after patience.
func spin(condition func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; {
		for range 1000 {
			if condition() {
				return true
			}
		}
	}
	return false
}

// account holds the time that a worker has lately saved its pool. On a busy
// machine the system may stop a worker in the middle of a short part, and keep
// the whole loop waiting. One that falls into debt this way rests for a while.
type account struct{ balance atomic.Int64 }

const (
	// limit bounds a balance at about one turn of the system's scheduler.
	limit = 8 * time.Millisecond
	// restPerDebt keeps what is lost in trying a worker again to a few percent.
	restPerDebt = 32
)

func (a *account) add(saved time.Duration) {
	a.balance.Store(int64(min(max(time.Duration(a.balance.Load())+saved, -limit), limit)))
}

// rest sleeps off a debt, unless it is as small as starting a worker can cause.
func (a *account) rest() {
	if debt := -time.Duration(a.balance.Load()); debt > patience {
		time.Sleep(restPerDebt * debt)
		a.balance.Store(0)
	}
}
