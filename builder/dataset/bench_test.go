package dataset

import (
	"testing"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// BenchmarkDecode reads 200 images from a folder of your own, with an empty cache.
func BenchmarkDecode(b *testing.B) {
	photographs := testenv.Require(b, "WTAONNX_PHOTOGRAPHS")
	for b.Loop() {
		if _, err := Open(b.Context(), photographs,
			Options{Size: 224, PoolOnly: true, Limit: 200, CacheDir: b.TempDir()}); err != nil {
			b.Fatal(err)
		}
	}
}
