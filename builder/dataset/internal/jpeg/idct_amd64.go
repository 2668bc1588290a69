package jpeg

import "github.com/wtaonnx/wtaonnx/internal/kernel"

// vectors is set on both of x86's vector tiers.
var vectors = func() bool {
	tier, _ := kernel.Active()
	return tier.Name != "go"
}()

func inverseDCT(dst []byte, stride int, b *block, quant *[64]int32, m *basis) {
	if !vectors {
		inverseDCTGo(dst, stride, b, quant, m)
		return
	}
	_ = dst[(int(m.side)-1)*stride+7]
	inverseDCTAVX2(&dst[0], stride, b, quant, &m.weights, m.side, &m.shifts, &m.biases)
}

//go:noescape
func inverseDCTAVX2(dst *byte, stride int, block *[64]int16, quant *[64]int32, weights *[8][8]int32, side int64,
	shifts *[2]int64, biases *[2]int32)
