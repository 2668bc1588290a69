package kernel

type productFunc func(c, a, b, bias *float32, rows, cols *int32, m, k, cStride, lastLanes, add int)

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
	// Channelwise gives each column its own A, A[Rows[i] + Cols[k] + j], as
	// in a depthwise convolution. B must have been sized for it.
	Channelwise bool
}

// Run computes the product.
func (p *Product) Run() {
	m, k := p.Rows.Len(), p.Cols.Len()
	if m == 0 || k == 0 {
		return
	}
	depth := ceilDiv(k, ceilDiv(k, depthBlock))
	for k0 := 0; k0 < k; k0 += depth {
		for i := range p.B.Count() {
			p.runPanel(i, k0, min(depth, k-k0))
		}
	}
}

func (p *Product) runPanel(i, k0, k int) {
	b, col, n := p.B.Panel(i)
	b, c := b.From(p.FirstRow+k0, 0), p.C.From(0, col)
	m, add := p.Rows.Len(), p.Add || k0 > 0
	var bias []float32
	if p.Bias != nil && k0 == 0 {
		bias = p.Bias[col:]
	}
	vectors, reach := ceilDiv(n, active.lanes), p.Rows.max()+p.Cols.max()
	var routine productFunc
	var a *float32
	switch {
	case p.Channelwise && active.channelwise != nil:
		routine, a = active.channelwise, firstWithSlack(p.A[col:], reach+n)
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
	routine(c.first(m, n), a, b.first(k, b.Stride), biasStart, &p.Rows.at[0], &p.Cols.at[k0],
		m, k, c.Stride, n-(vectors-1)*active.lanes, boolToInt(add))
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
		for k, offset := range cols {
			a := p.A[row+offset:]
			if p.Channelwise {
				for j, w := range b.row(k, len(sums)) {
					sums[j] += a[col+j] * w
				}
				continue
			}
			shared := a[0]
			for j, w := range b.row(k, len(sums)) {
				sums[j] += shared * w
			}
		}
	}
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
