package parallel

import (
	"runtime"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(5) // pools of up to five, on any machine
	m.Run()
}

func TestPoolHasNoMoreThreadsThanCanRun(t *testing.T) {
	for asked, want := range map[int]int{0: 5, 3: 3, 16: 5} {
		if got := New(asked).Threads(); got != want {
			t.Errorf("asking for %d threads gave %d, want %d", asked, got, want)
		}
	}
}

func TestWorkerInDebtComesBackToALongLoop(t *testing.T) {
	pool, second := New(2), make(chan struct{})
	pool.parts[1].account.add(-2 * patience)
	pool.Split(2, func(part, _, _ int) {
		if part == 1 {
			close(second)
		}
		<-second // the caller cannot take the worker's part
	})
	if runner := pool.parts[1].runner; runner != 1 {
		t.Errorf("thread %d ran the second part", runner)
	}
}

func TestSplitVisitsEachItemOnce(t *testing.T) {
	for threads := 1; threads <= 5; threads++ {
		pool := New(threads)
		for n := range 40 {
			if n == 20 {
				time.Sleep(3 * patience) // lets the workers exit
			}
			visits := make([]int, n)
			pool.Split(n, func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					visits[i]++
				}
			})
			for i, v := range visits {
				if v != 1 {
					t.Fatalf("%d threads visited item %d of %d %d times", threads, i, n, v)
				}
			}
		}
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if r := recover(); r != "last part" {
			t.Errorf("recovered %v", r)
		}
	}()
	New(3).Split(3, func(part, _, _ int) {
		if part == 2 {
			panic("last part")
		}
	})
}
