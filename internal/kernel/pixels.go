package kernel

type toUnitFunc func(dst *float32, pixels *byte, vectors int)

// ToUnit fills dst with pixels in 0..1: their quotients by 255, which other runtimes also compute.
func ToUnit(dst []float32, pixels []byte) {
	pixels = pixels[:len(dst)]
	if vectors := len(dst) / active.lanes; active.toUnit != nil && vectors > 0 {
		active.toUnit(&dst[0], &pixels[0], vectors)
		dst, pixels = dst[vectors*active.lanes:], pixels[vectors*active.lanes:]
	}
	for i, pixel := range pixels {
		dst[i] = float32(pixel) / 255
	}
}
