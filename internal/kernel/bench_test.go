package kernel

import "testing"

// BenchmarkPeak measures one core's arithmetic limit: a product that stays in cache.
func BenchmarkPeak(b *testing.B) {
	const m, k, n = 32, 128, 48
	p := Product{C: Rows(Alloc[float32](m*n), n), A: Alloc[float32](m * k), Rows: Strided(m, k), Cols: Strided(k, 1),
		B: new(Panels)}
	p.B.Resize(k, n)
	for b.Loop() {
		p.Run()
	}
	b.ReportMetric(2*m*k*n*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}
