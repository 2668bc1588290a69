package main

import (
	"errors"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := regexp.MustCompile(`cpu family\s*: (.*)\n.*\nmodel name\s*: (.*)`).FindSubmatch(info); m != nil {
		return string(m[2]) + " (family " + string(m[1]) + ")"
	}
	return runtime.GOARCH
}

// peakFLOPS measures the arithmetic limit: on every thread, a product that stays in cache.
func peakFLOPS() (peak float64) {
	const m, k, n, repeats = 32, 128, 48, 10_000
	pool := parallel.New(*threads)
	for range 10 {
		start := time.Now()
		pool.Split(*threads, func(_, _, _ int) {
			p := kernel.Product{C: kernel.Rows(kernel.Alloc[float32](m*n), n), A: kernel.Alloc[float32](m * k),
				Rows: kernel.Strided(m, k), Cols: kernel.Strided(k, 1), B: new(kernel.Panels)}
			p.B.Resize(k, n, false)
			for range repeats {
				p.Run()
			}
		})
		peak = max(peak, 2*m*k*n*repeats*float64(*threads)/time.Since(start).Seconds())
	}
	return peak
}

// holdToAVX2 limits this process, and the libraries of those that it starts.
func holdToAVX2() error {
	for _, tier := range kernel.Tiers() {
		if tier.Name == "avx2" {
			tier.Use()
			return errors.Join(os.Setenv("WTAONNX_KERNELS", "avx2"), os.Setenv("ATEN_CPU_CAPABILITY", "avx2"),
				os.Setenv("ONEDNN_MAX_CPU_ISA", "AVX2"), os.Setenv("MKL_ENABLE_INSTRUCTIONS", "AVX2"))
		}
	}
	return errors.New("this processor has no AVX2")
}
