package main

import (
	"errors"
	"os"
	"regexp"
	"runtime"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := regexp.MustCompile(`cpu family\s*: (.*)\n.*\nmodel name\s*: (.*)`).FindSubmatch(info); m != nil {
		return string(m[2]) + " (family " + string(m[1]) + ")"
	}
	return runtime.GOARCH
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
