package testenv

import "sync"

// Reducer adds up values over goroutines, as MPI does over processes.
type Reducer struct {
	rank  int
	links [][]chan []float64 // by sender, then receiver
	// Bytes counts what this rank has put in.
	Bytes int
}

// Ranks runs work on so many goroutines at once, and waits for all.
func Ranks(size int, work func(rank int, r *Reducer)) {
	links := make([][]chan []float64, size)
	for i := range size * size {
		links[i/size] = append(links[i/size], make(chan []float64, 1))
	}
	var ranks sync.WaitGroup
	for rank := range size {
		ranks.Go(func() { work(rank, &Reducer{rank: rank, links: links}) })
	}
	ranks.Wait()
}

// Sum32 replaces values by their sums over the ranks.
func (r *Reducer) Sum32(values []float32) { sum(r, values, 4) }

// Sum64 is Sum32 for float64.
func (r *Reducer) Sum64(values []float64) { sum(r, values, 8) }

func sum[T float32 | float64](r *Reducer, values []T, bytes int) {
	r.Bytes += bytes * len(values)
	own := make([]float64, len(values))
	for i, v := range values {
		own[i] = float64(v)
	}
	for _, to := range r.links[r.rank] {
		to <- own
	}
	clear(values)
	for _, from := range r.links {
		for i, v := range <-from[r.rank] {
			values[i] += T(v)
		}
	}
}
