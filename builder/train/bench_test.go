package train

import (
	"context"
	"testing"
	"time"
)

// BenchmarkStep is for profiling. The comparison with peers is in testdata/bench.
func BenchmarkStep(b *testing.B) {
	for _, c := range []struct {
		name, arch string
		shape      []int
	}{
		{"paper", "paper", []int{1, 28, 28}},
		{"paper-100", "paper-100", []int{1, 28, 28}},
		{"colour", "conv64k5,maxpool2,bn,relu,conv128k3same,maxpool2,bn,relu,conv256k3same,maxpool2,bn,relu",
			[]int{3, 32, 32}},
		{"unpooled", "conv32k3same,bn,relu,conv32k3same,bn,relu,conv64k3s2p1,bn,relu,conv64k3same,bn,relu,globalpool",
			[]int{3, 32, 32}},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, _, set := noise(300, c.shape...)
			last, fastest := time.Now(), time.Hour
			start := func(_ context.Context, l *Loop) error {
				if l.Step == 1 {
					b.ResetTimer()
				}
				last, fastest = time.Now(), min(fastest, time.Since(last))
				return nil
			}
			opts := Options{Steps: b.N + 1, Batch: 100, Optimizer: SGD, Rate: 1e-4, Hooks: []Hook{start}}
			if err := Fit(b.Context(), build(b, c.arch, c.shape...), set, opts); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(fastest.Seconds()*1000, "fastest-ms")
		})
	}
}
