package kernel

type transposeFunc func(dst, src *float32, dstStride, srcStride, blocks int)

// Transpose sets dst[j][i] = src[i][j], where src has the given size.
func Transpose(s Size, dst, src Matrix) {
	const block = 8
	if active.transpose == nil || s.Rows < block || s.Cols < block {
		for i := range s.Rows {
			for j, v := range src.row(i, s.Cols) {
				dst.Data[j*dst.Stride+i] = v
			}
		}
		return
	}
	dst.first(s.Cols, s.Rows)
	src.first(s.Rows, s.Cols)
	// Strips keep the lines of dst in cache until they are full. The last
	// block in each direction overlaps the one before it.
	const strip = 16 * block
	blocks := func(col, n int) {
		for row := 0; row < s.Rows; row += block {
			i := min(row, s.Rows-block)
			active.transpose(&dst.Data[col*dst.Stride+i], &src.Data[i*src.Stride+col], dst.Stride, src.Stride, n)
		}
	}
	for col := 0; col+block <= s.Cols; col += strip {
		blocks(col, min(strip, s.Cols-col)/block)
	}
	if s.Cols%block != 0 {
		blocks(s.Cols-block, 1)
	}
}

// TransposeWords transposes a contiguous matrix of the given size.
func TransposeWords[T Word](s Size, dst, src []T) {
	Transpose(s, Rows(asWords(dst), s.Rows), Rows(asWords(src), s.Cols))
}
