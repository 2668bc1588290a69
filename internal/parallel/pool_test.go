package parallel

import (
	"testing"
	"time"
)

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
