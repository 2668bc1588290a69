package kernel

type transformFunc func(dst, src *float32, dstTiles, srcTiles *int32, dstRow, dstCol, srcRow, srcCol, tiles,
	vectors int)

// Transform is a small fixed matrix M that turns a square tile X into M·X·Mᵀ.
type Transform int

// WinogradInput transforms a 6×6 tile of an image, whatever the filter.
const WinogradInput Transform = 0

// Winograd holds the transforms that depend on the filter's side.
type Winograd struct{ Filter, Output, OutputGrad, FilterGrad Transform }

// WinogradFor returns the transforms for square filters of 2×2 to 5×5.
func WinogradFor(side int) (w Winograd, ok bool) {
	t := Transform(1 + 4*(side-2))
	return Winograd{t, t + 1, t + 2, t + 3}, t > 0 && int(t) < len(transformMatrices)
}

// Tiles are square blocks of pixels: tile t has the pixel in row i and column
// j at Data[Corners[t] + i·Row + j·Col].
type Tiles struct {
	Data     []float32
	Corners  Offsets
	Row, Col int
}

func (t Tiles) reach(side, n int) int { return t.Corners.max() + (side-1)*(t.Row+t.Col) + n }

// Apply transforms each of n channels of each tile of src. The pixels of dst
// must have room for whole vectors, and those past n get unspecified values.
func (t Transform) Apply(dst, src Tiles, n int) {
	m := transformMatrices[t]
	outs, ins, tiles := len(m), len(m[0]), src.Corners.Len()
	dst.Corners = dst.Corners.Head(tiles)
	if active.transforms != nil {
		active.transforms[t](first(dst.Data, dst.reach(outs, Padded(n))), firstWithSlack(src.Data, src.reach(ins, n)),
			&dst.Corners.at[0], &src.Corners.at[0], dst.Row, dst.Col, src.Row, src.Col, tiles, CeilDiv(n, active.lanes))
		return
	}
	for tile := range tiles {
		for c := range n {
			from, to := src.Data[src.Corners.At(tile)+c:], dst.Data[dst.Corners.At(tile)+c:]
			for i, left := range m {
				var half [6]float32
				for j := range ins {
					for k, w := range left {
						half[j] += w * from[k*src.Row+j*src.Col]
					}
				}
				for j, right := range m {
					var sum float32
					for k, w := range right {
						sum += w * half[k]
					}
					to[i*dst.Row+j*dst.Col] = sum
				}
			}
		}
	}
}
