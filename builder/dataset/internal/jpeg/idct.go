package jpeg

// overshoot is how many bytes a transform may write past the end of a row.
const overshoot = 8

// A basis turns eight coefficients into side samples. libjpeg's transforms round
// only after each axis, so each is exactly a product with a matrix of integers.
type basis struct {
	// weights has a row for each frequency, and a column for each sample.
	weights [8][8]int32
	side    int64
	// Each axis ends by adding its bias and shifting right.
	shifts [2]int64
	biases [2]int32
}

// bases are for sides of 2, 4 and 8. A weight is about 2¹³√2 cos((2x+1)uπ/16),
// summed over the places x that a sample covers. The last digits are libjpeg's.
var bases = [3]basis{
	newBasis(2, [8][4]int32{{32768}, {29692}, {}, {-10426}, {}, {6967}, {}, {-5906}}),
	newBasis(1, [8][4]int32{{16384, 16384}, {20995, 8697}, {15137, -15137}, {7373, -17799}, {}, {-4926, 11893},
		{-6270, 6270}, {-4176, -1730}}),
	newBasis(0, [8][4]int32{{8192, 8192, 8192, 8192}, {11363, 9633, 6437, 2260}, {10703, 4433, -4433, -10703},
		{9633, -2259, -11362, -6436}, {8192, -8192, -8192, 8192}, {6437, -11362, 2261, 9633},
		{4433, -10704, 10704, -4433}, {2260, -6436, 9633, -11363}}),
}

// newBasis mirrors the left half of the weights, for a side that is halved so many times.
func newBasis(halvings int64, left [8][4]int32) basis {
	b := basis{side: 8 >> halvings, shifts: [2]int64{11 + halvings, 18 + halvings}}
	b.biases = [2]int32{1 << (b.shifts[0] - 1), 1<<(b.shifts[1]-1) + 128<<b.shifts[1]}
	for u := range left {
		for x := range b.side / 2 {
			b.weights[u][x], b.weights[u][b.side-1-x] = left[u][x], left[u][x]*int32(1-u%2*2)
		}
	}
	return b
}

// inverseDCTGo defines inverseDCT, which writes the samples of one block.
func inverseDCTGo(dst []byte, stride int, b *block, quant *[64]int32, m *basis) {
	var rows [8][8]int32
	for u := range 8 {
		var column [8]int32
		var used int16
		for v := range column {
			column[v], used = int32(b[8*v+u])*quant[8*v+u], used|b[8*v+u]
		}
		for y := 0; used != 0 && y < int(m.side)/2; y++ {
			rows[y][u], rows[int(m.side)-1-y][u] = m.mirroredPair(&column, y, 0)
		}
	}
	for y := range int(m.side) {
		out := dst[y*stride:][:m.side]
		for x := range len(out) / 2 {
			left, right := m.mirroredPair(&rows[y], x, 1)
			out[x], out[len(out)-1-x] = clamp(left), clamp(right)
		}
	}
}

// mirroredPair returns sample x from each end, which share their products.
func (m *basis) mirroredPair(c *[8]int32, x, axis int) (int32, int32) {
	w, x := &m.weights, x&3
	even := c[0]*w[0][x] + c[2]*w[2][x] + c[4]*w[4][x] + c[6]*w[6][x] + m.biases[axis&1]
	odd := c[1]*w[1][x] + c[3]*w[3][x] + c[5]*w[5][x] + c[7]*w[7][x]
	shift := m.shifts[axis&1] & 31
	return (even + odd) >> shift, (even - odd) >> shift
}
