package jpeg

// defaultConditioning holds the bounds L = 0 and U = 1 for DC, and Kx = 5 for AC.
var defaultConditioning = [2][4]byte{{0x10, 0x10, 0x10, 0x10}, {5, 5, 5, 5}}

// estimates is Table D.3 of T.81: the probability of the less likely bit, the
// states after the likelier bit and after the other, and whether the two then
// change places. The last state is added for bits that stay at even odds.
var estimates = [...]struct {
	probability                       uint16
	afterLikely, afterUnlikely, swaps uint8
}{
	{0x5a1d, 1, 1, 1}, {0x2586, 2, 14, 0}, {0x1114, 3, 16, 0}, {0x080b, 4, 18, 0}, {0x03d8, 5, 20, 0},
	{0x01da, 6, 23, 0}, {0x00e5, 7, 25, 0}, {0x006f, 8, 28, 0}, {0x0036, 9, 30, 0}, {0x001a, 10, 33, 0},
	{0x000d, 11, 35, 0}, {0x0006, 12, 9, 0}, {0x0003, 13, 10, 0}, {0x0001, 13, 12, 0}, {0x5a7f, 15, 15, 1},
	{0x3f25, 16, 36, 0}, {0x2cf2, 17, 38, 0}, {0x207c, 18, 39, 0}, {0x17b9, 19, 40, 0}, {0x1182, 20, 42, 0},
	{0x0cef, 21, 43, 0}, {0x09a1, 22, 45, 0}, {0x072f, 23, 46, 0}, {0x055c, 24, 48, 0}, {0x0406, 25, 49, 0},
	{0x0303, 26, 51, 0}, {0x0240, 27, 52, 0}, {0x01b1, 28, 54, 0}, {0x0144, 29, 56, 0}, {0x00f5, 30, 57, 0},
	{0x00b7, 31, 59, 0}, {0x008a, 32, 60, 0}, {0x0068, 33, 62, 0}, {0x004e, 34, 63, 0}, {0x003b, 35, 32, 0},
	{0x002c, 9, 33, 0}, {0x5ae1, 37, 37, 1}, {0x484c, 38, 64, 0}, {0x3a0d, 39, 65, 0}, {0x2ef1, 40, 67, 0},
	{0x261f, 41, 68, 0}, {0x1f33, 42, 69, 0}, {0x19a8, 43, 70, 0}, {0x1518, 44, 72, 0}, {0x1177, 45, 73, 0},
	{0x0e74, 46, 74, 0}, {0x0bfb, 47, 75, 0}, {0x09f8, 48, 77, 0}, {0x0861, 49, 78, 0}, {0x0706, 50, 79, 0},
	{0x05cd, 51, 48, 0}, {0x04de, 52, 50, 0}, {0x040f, 53, 50, 0}, {0x0363, 54, 51, 0}, {0x02d4, 55, 52, 0},
	{0x025c, 56, 53, 0}, {0x01f8, 57, 54, 0}, {0x01a4, 58, 55, 0}, {0x0160, 59, 56, 0}, {0x0125, 60, 57, 0},
	{0x00f6, 61, 58, 0}, {0x00cb, 62, 59, 0}, {0x00ab, 63, 61, 0}, {0x008f, 32, 61, 0}, {0x5b12, 65, 65, 1},
	{0x4d04, 66, 80, 0}, {0x412c, 67, 81, 0}, {0x37d8, 68, 82, 0}, {0x2fe8, 69, 83, 0}, {0x293c, 70, 84, 0},
	{0x2379, 71, 86, 0}, {0x1edf, 72, 87, 0}, {0x1aa9, 73, 87, 0}, {0x174e, 74, 72, 0}, {0x1424, 75, 72, 0},
	{0x119c, 76, 74, 0}, {0x0f6b, 77, 74, 0}, {0x0d51, 78, 75, 0}, {0x0bb6, 79, 77, 0}, {0x0a40, 48, 77, 0},
	{0x5832, 81, 80, 1}, {0x4d1c, 82, 88, 0}, {0x438e, 83, 89, 0}, {0x3bdd, 84, 90, 0}, {0x34ee, 85, 91, 0},
	{0x2eae, 86, 92, 0}, {0x299a, 87, 93, 0}, {0x2516, 71, 86, 0}, {0x5570, 89, 88, 1}, {0x4ca9, 90, 95, 0},
	{0x44d9, 91, 96, 0}, {0x3e22, 92, 97, 0}, {0x3824, 93, 99, 0}, {0x32b4, 94, 99, 0}, {0x2e17, 86, 93, 0},
	{0x56a8, 96, 95, 1}, {0x4f46, 97, 101, 0}, {0x47e5, 98, 102, 0}, {0x41cf, 99, 103, 0}, {0x3c3d, 100, 104, 0},
	{0x375e, 93, 99, 0}, {0x5231, 102, 105, 0}, {0x4c0f, 103, 106, 0}, {0x4639, 104, 107, 0}, {0x415e, 99, 103, 0},
	{0x5627, 106, 105, 1}, {0x50e7, 107, 108, 0}, {0x4b85, 103, 109, 0}, {0x5597, 109, 110, 0}, {0x504f, 107, 111, 0},
	{0x5a10, 111, 110, 1}, {0x5522, 109, 112, 0}, {0x59eb, 111, 112, 1}, {0x5a1d, 113, 113, 0},
}

// bin is the statistics of one decision.
type bin struct{ state, likely uint8 }

// arithmeticDecoder follows T.81: Annex D for bits, F.2.4 and G.2 for coefficients.
type arithmeticDecoder struct {
	bits            *bitReader
	interval, value int
	dc              [4][64]bin
	ac              [4][256]bin
}

func (a *arithmeticDecoder) reset(bits *bitReader) {
	*a = arithmeticDecoder{bits: bits, interval: 1 << 16, value: bits.read(16)}
}

func (a *arithmeticDecoder) bit(b *bin) int {
	estimate, bit := estimates[b.state], b.likely
	probability := int(estimate.probability)
	a.interval -= probability
	upper := a.value >= a.interval
	if !upper && a.interval >= 1<<15 {
		return int(bit)
	}
	if b.state = estimate.afterLikely; upper != (a.interval < probability) {
		b.state, b.likely, bit = estimate.afterUnlikely, b.likely^estimate.swaps, bit^1
	}
	if upper {
		a.value, a.interval = a.value-a.interval, probability
	}
	for ; a.interval < 1<<15; a.interval *= 2 {
		if a.value *= 2; !a.bits.exhausted() {
			a.value += a.bits.read(1)
		}
	}
	return int(bit)
}

func (a *arithmeticDecoder) evenBit() int { return a.bit(&bin{state: uint8(len(estimates) - 1)}) }

// magnitude reads how often a number that is at least top doubles, and then its lower bits.
func (a *arithmeticDecoder) magnitude(bins []bin, top int) int {
	for ; top < 1<<14 && a.bit(&bins[0]) == 1; top *= 2 {
		bins = bins[1:]
	}
	value := top
	for top /= 2; top > 0; top /= 2 {
		value += top * a.bit(&bins[14])
	}
	return value
}

func (a *arithmeticDecoder) readDC(p *scanPart, bounds byte) int16 {
	bins, context := &a.dc[p.tables[dcClass]], p.context
	if p.context = 0; a.bit(&bins[context]) == 0 {
		return int16(p.previous)
	}
	negative, size := a.bit(&bins[context+1]), 0
	if a.bit(&bins[context+2+negative]) == 1 {
		size = a.magnitude(bins[20:], 1)
	}
	if size >= 1<<(bounds>>4) {
		p.context = 12 + 4*negative
	} else if size >= 1<<(bounds&15)/2 {
		p.context = 4 + 4*negative
	}
	p.previous += int32((size + 1) * (1 - 2*negative))
	return int16(p.previous)
}

func (a *arithmeticDecoder) readAC(s *scan, p *scanPart, b *block, lowBand byte) {
	bins := &a.ac[p.tables[acClass]]
	for k := max(s.first, 1); k <= s.last && a.bit(&bins[3*k-3]) == 0; k++ {
		for a.bit(&bins[3*k-2]) == 0 {
			if k++; k > s.last {
				return
			}
		}
		negative, size := a.evenBit(), a.bit(&bins[3*k-1])
		if size == 1 && a.bit(&bins[3*k-1]) == 1 {
			sizes := bins[189:]
			if k > int(lowBand) {
				sizes = bins[217:]
			}
			size = a.magnitude(sizes, 2)
		}
		b[zigzag[k]] = int16((size + 1) * (1 - 2*negative) << s.low)
	}
}

func (a *arithmeticDecoder) refineAC(s *scan, p *scanPart, b *block) {
	bins, known := &a.ac[p.tables[acClass]], s.last
	for known > 0 && b[zigzag[known]] == 0 {
		known--
	}
	for k := s.first; k <= s.last && (k <= known || a.bit(&bins[3*k-3]) == 0); k++ {
		for b[zigzag[k]] == 0 && a.bit(&bins[3*k-2]) == 0 {
			if k++; k > s.last {
				return
			}
		}
		if c := &b[zigzag[k]]; *c != 0 {
			refine(c, a.bit(&bins[3*k-1]), s.low)
		} else {
			*c = int16((1 - 2*a.evenBit()) << s.low)
		}
	}
}
