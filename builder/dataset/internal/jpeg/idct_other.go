//go:build !amd64

package jpeg

func inverseDCT(dst []byte, stride int, b *block, quant *[64]int32, m *basis) {
	inverseDCTGo(dst, stride, b, quant, m)
}
