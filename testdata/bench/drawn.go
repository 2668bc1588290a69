package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// drawn is a network and its input, such as a user might bring and no kernel was tuned for.
type drawn struct {
	arch                  string
	channels, side, batch int
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func draw(seed, number uint64) drawn {
	random := rand.New(rand.NewPCG(seed, number))
	d := drawn{channels: oneOf(random, 1, 3, 3), side: 28 + random.IntN(45), batch: oneOf(random, 32, 50, 64, 100)}
	var words []string
	filters, normalised := 12+random.IntN(40), random.IntN(2) == 0
	for side := d.side; side >= 8 && len(words) < 16; filters += random.IntN(filters) {
		kernel, stride := oneOf(random, 3, 3, 5, 7), 1
		if side > 40 {
			stride = oneOf(random, 1, 2)
		}
		pad := oneOf(random, 0, kernel/2)
		words = append(words, fmt.Sprintf("conv%dk%ds%dp%d", filters, kernel, stride, pad))
		if side = (side+2*pad-kernel)/stride + 1; normalised {
			words = append(words, "bn")
		}
		words = append(words, "relu")
		if size := oneOf(random, 2, 2, 3, 3, 0); size > 0 && side >= size {
			words = append(words, fmt.Sprintf("%spool%ds2", oneOf(random, "max", "max", "max", "avg"), size))
			side = (side-size)/2 + 1
		}
	}
	head := oneOf(random, "globalpool", "flatten", fmt.Sprintf("dense%d,relu", 50+random.IntN(200)))
	d.arch = strings.Join(append(words, head), ",")
	return d
}
