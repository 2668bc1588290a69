package kernel

type productFunc func(c, a, b, bias, bounds *float32, rows, cols *int32, m, k, cStride, lastLanes, add, ahead,
	aheadStep int)

// depthBlock is how many rows of a panel are used before the next panel: few
// enough that they stay in cache while the rows of A pass.
const depthBlock = 512

// Product is the matrix product
//
//	C[i][j] = Bias[j] + Σₖ A[Rows[i] + Cols[k]] · B[FirstRow + k][j]
//
// With Rows the corners of an image's patches and Cols the offsets within a
// patch, it is a convolution; with the two exchanged, its weight gradient.
type Product struct {
	C          Matrix
	A          []float32
	Rows, Cols Offsets
	B          *Panels
	FirstRow   int
	// Bias may be nil.
	Bias []float32
	// Add adds the result to C instead of replacing it.
	Add bool
	// Range, unless it is nil, clamps C in the end.
	Range *Range
	// Channelwise gives each column its own A, A[Rows[i] + Cols[k] + j], as
	// in a depthwise convolution.
	Channelwise bool
}

// Run computes the product.
func (p *Product) Run() {
	m, k := p.Rows.Len(), p.Cols.Len()
	if m == 0 || k == 0 {
		return
	}
	// A sum can be clamped in its register only if it is finished there.
	var bounds *float32
	if p.Range != nil && k <= depthBlock && !p.Add && active.product != nil {
		bounds = &p.Range.Low
	}
	depth := CeilDiv(k, CeilDiv(k, depthBlock))
	for k0 := 0; k0 < k; k0 += depth {
		for i := range p.B.Count() {
			p.runPanel(i, k0, min(depth, k-k0), bounds)
		}
	}
	if p.Range != nil && bounds == nil {
		Clamp(Size{m, p.B.cols}, p.C, p.C, *p.Range)
	}
}

// runPanel uses k rows of a panel. Meanwhile it fetches the next k, as this
// product or the one after it will soon want those.
func (p *Product) runPanel(i, k0, k int, bounds *float32) {
	b, col, n := p.B.Panel(i)
	b, c := b.From(p.FirstRow+k0, 0), p.C.From(0, col)
	m, add := p.Rows.Len(), p.Add || k0 > 0
	var bias []float32
	if p.Bias != nil && k0 == 0 {
		bias = p.Bias[col:]
	}
	vectors, reach := CeilDiv(n, active.lanes), p.Rows.max()+p.Cols.max()
	var routine productFunc
	var a *float32
	switch {
	case p.Channelwise && active.channelwise != nil:
		routine, a = active.channelwise[vectors-1], firstWithSlack(p.A[col:], reach+n)
	case !p.Channelwise && active.product != nil:
		routine, a = active.product[vectors-1], first(p.A, reach+1)
	default:
		p.panelGo(c, b, bias, p.Cols.at[k0:k0+k], col, n, add)
		return
	}
	var biasStart *float32
	if bias != nil {
		biasStart = firstWithSlack(bias, n)
	}
	routine(c.first(m, n), a, b.first(k, b.Stride), biasStart, bounds, &p.Rows.at[0], &p.Cols.at[k0],
		m, k, c.Stride, n-(vectors-1)*active.lanes, boolToInt(add), 4*k*b.Stride,
		min(64, CeilDiv(8*b.Stride, CeilDiv(m, active.tileRows))))
}

func (p *Product) panelGo(c, b Matrix, bias []float32, cols []int32, col, n int, add bool) {
	for i, row := range p.Rows.at {
		sums := c.row(i, n)
		if !add {
			clear(sums)
		}
		for j := range min(n, len(bias)) {
			sums[j] += bias[j]
		}
		for k := 0; p.Channelwise && k < len(cols); k++ {
			a := p.A[int(row+cols[k])+col:][:n]
			for j, w := range b.row(k, n) {
				sums[j] += a[j] * w
			}
		}
	}
	for i := 0; !p.Channelwise && i < p.Rows.Len(); i += 2 {
		rows := p.Rows.at[i:min(i+2, p.Rows.Len())]
		for j := 0; j < n; j += 4 {
			tile := tileGo(p.A[rows[0]:], p.A[rows[len(rows)-1]:], cols, b.Data[j:], b.Stride)
			for r := range rows {
				for l, sum := range tile[r][:min(4, n-j)] {
					c.Data[(i+r)*c.Stride+j+l] += sum
				}
			}
		}
	}
}

// tileGo multiplies two rows by four columns. The sums have names of their
// own because the compiler keeps no array in registers.
func tileGo(upper, lower []float32, cols []int32, b []float32, stride int) [2][4]float32 {
	var u0, u1, u2, u3, l0, l1, l2, l3 float32
	for k, col := range cols {
		u, l, w := upper[col], lower[col], b[k*stride:k*stride+4:k*stride+4]
		u0, u1, u2, u3 = u0+u*w[0], u1+u*w[1], u2+u*w[2], u3+u*w[3]
		l0, l1, l2, l3 = l0+l*w[0], l1+l*w[1], l2+l*w[2], l3+l*w[3]
	}
	return [2][4]float32{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
