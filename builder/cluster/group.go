package cluster

import (
	"hash/crc32"
)

// Reducer replaces values by their sums over all ranks, the same on each. All
// make the same calls in the same order. If one cannot, the whole job must end.
type Reducer interface {
	Sum32(values []float32)
	Sum64(values []float64)
}

// Group is one rank's view of a job. The zero value is a process on its own.
type Group struct {
	// Rank counts from 0 to Size−1.
	Rank, Size int
	Reducer    Reducer
}

// Leads reports whether this is rank 0, which alone writes files.
func (g Group) Leads() bool { return g.Rank == 0 }

// Share returns this rank's part of n items.
func (g Group) Share(n int) (lo, hi int) {
	size := max(g.Size, 1)
	return g.Rank * n / size, (g.Rank + 1) * n / size
}

// Sum32 is that of [Reducer].
func (g Group) Sum32(values []float32) {
	if g.Size > 1 && len(values) > 0 {
		g.Reducer.Sum32(values)
	}
}

// Sum64 is that of [Reducer].
func (g Group) Sum64(values []float64) {
	if g.Size > 1 && len(values) > 0 {
		g.Reducer.Sum64(values)
	}
}

// gather returns every rank's value.
func (g Group) gather(value float64) []float64 {
	values := make([]float64, max(g.Size, 1))
	values[g.Rank] = value
	g.Sum64(values)
	return values
}

// Agree reports whether all ranks give the same text.
func (g Group) Agree(text string) bool {
	own := float64(crc32.ChecksumIEEE([]byte(text)))
	for _, other := range g.gather(own) {
		if other != own {
			return false
		}
	}
	return true
}
