package kernel

type transformFunc func(dst, src *float32, dstTiles, srcTiles *int32, dstRow, dstCol, srcRow, srcCol, tiles,
	vectors int)

// Transform is a small fixed matrix M that turns a square tile X into M·X·Mᵀ.
type Transform int

type transform struct {
	adds   bool
	matrix [][]float32
}

// Winograd holds the transforms by which square tiles of an image meet square filters.
type Winograd struct {
	TileSide, FilterSide int
	// InputGrad adds its results to what is there, as the tiles of an input overlap.
	Input, InputGrad, Filter, Output, OutputGrad, FilterGrad Transform
	// Level, as a row and as a column, is the transformed tile whose outputs are all one.
	Level []float32
}

// Winograds lists the sizes that there are transforms for.
func Winograds() []Winograd { return winograds }

// Points returns the number of pixels in a tile.
func (w Winograd) Points() int { return w.TileSide * w.TileSide }

// OutSide returns the side of the outputs that a tile gives.
func (w Winograd) OutSide() int { return w.TileSide + 1 - w.FilterSide }

// Tiles are square blocks of pixels: tile t has the pixel in row i and column
// j at Data[Corners[t] + i·Row + j·Col].
type Tiles struct {
	Data     []float32
	Corners  Offsets
	Row, Col int
}

func (t Tiles) reach(side, n int) int { return t.Corners.max() + (side-1)*(t.Row+t.Col) + n }

// Apply transforms each of n channels of each tile of src. The pixels of dst
// must have room for whole vectors, as the channels past n may be transformed too.
func (t Transform) Apply(dst, src Tiles, n int) {
	m, adds := transforms[t].matrix, transforms[t].adds
	outs, ins, tiles := len(m), len(m[0]), src.Corners.Len()
	dst.Corners = dst.Corners.Head(tiles)
	if active.transforms != nil {
		active.transforms[t](first(dst.Data, dst.reach(outs, Padded(n))), firstWithSlack(src.Data, src.reach(ins, n)),
			&dst.Corners.at[0], &src.Corners.at[0], dst.Row, dst.Col, src.Row, src.Col, tiles,
			CeilDiv(n, active.lanes))
		return
	}
	for tile := range tiles {
		for c := range n {
			from, to := src.Data[src.Corners.At(tile)+c:], dst.Data[dst.Corners.At(tile)+c:]
			for i, left := range m {
				var half [8]float32
				for j := range ins {
					for k, w := range left {
						half[j] += w * from[k*src.Row+j*src.Col]
					}
				}
				for j, right := range m {
					var sum float32
					if adds {
						sum = to[i*dst.Row+j*dst.Col]
					}
					for k, w := range right {
						sum += w * half[k]
					}
					to[i*dst.Row+j*dst.Col] = sum
				}
			}
		}
	}
}
