package dataset

import "math/rand/v2"

// Order is an endless sequence of the numbers below n, shuffled anew for each
// pass. Any place in it follows from the seed alone, so a run can resume
// anywhere. It is not for concurrent use.
type Order struct {
	seed     uint64
	pass     int
	shuffled []int32
}

// NewOrder returns the sequence for n samples.
func NewOrder(n int, seed uint64) *Order {
	return &Order{seed: seed, pass: -1, shuffled: make([]int32, n)}
}

// Batch returns the numbers of the given batch, for batches of one size.
func (o *Order) Batch(batch, size int) []int {
	numbers := make([]int, size)
	for i := range numbers {
		place, s := batch*size+i, o.shuffled
		if pass := place / len(s); pass != o.pass {
			o.pass = pass
			for j := range s {
				s[j] = int32(j)
			}
			rand.New(rand.NewPCG(o.seed, uint64(pass))).Shuffle(len(s), func(a, b int) { s[a], s[b] = s[b], s[a] })
		}
		numbers[i] = int(s[place%len(s)])
	}
	return numbers
}
