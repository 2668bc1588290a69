package kernel

type (
	gatherFunc  func(dst, src, values *float32, offsets, counts, dstRows, pieces *int32, rows, capacity int)
	compactFunc func(values *float32, offsets, counts *int32, dense *float32, tags, columns *int32, rows, n,
		capacity int, tag, tagMask int32)
)

// Sparse is a matrix that lists, for each row, only the entries that are not
// zero. An entry's column is an offset into the buffer that it multiplies.
type Sparse struct {
	values          []float32
	offsets, counts []int32
	capacity        int // distance between rows
	highest         int // bound on the offsets
}

// Entry is a value in a row of a [Sparse], and its column.
type Entry struct {
	Offset int
	Value  float32
}

// NewSparse returns the matrix that has the given rows.
func NewSparse(rows [][]Entry) (s Sparse) {
	longest := 0
	for _, row := range rows {
		longest = max(longest, len(row))
	}
	s.reset(len(rows), longest)
	for i, row := range rows {
		s.counts[i] = int32(len(row))
		for j, e := range row {
			s.values[i*s.capacity+j], s.offsets[i*s.capacity+j] = e.Value, int32(e.Offset)
			s.highest = max(s.highest, e.Offset)
		}
	}
	return s
}

// reset empties s and gives it rows with room for capacity entries each.
func (s *Sparse) reset(rows, capacity int) {
	// Fill stores whole vectors, so each row needs slack of its own.
	s.capacity = capacity + slack
	Grow(&s.values, rows*s.capacity)
	Grow(&s.offsets, rows*s.capacity)
	clear(Grow(&s.counts, rows))
}

// Assign makes s a matrix in which row rowOf[i] has weights[i] at the offset
// offsets[i]. An offset whose row is out of range is left out.
func (s *Sparse) Assign(rows int, rowOf []int32, weights []float32, offsets Offsets) {
	s.reset(rows, len(rowOf))
	s.highest = offsets.max()
	values, columns, counts, capacity := s.values, s.offsets, s.counts, s.capacity
	for i, offset := range offsets.at[:len(rowOf)] {
		if row := int(rowOf[i]); uint(row) < uint(len(counts)) {
			next := row*capacity + int(counts[row])
			values[next], columns[next] = weights[i], offset
			counts[row]++
		}
	}
}

// Count returns the number of entries in a row.
func (s *Sparse) Count(row int) int { return int(s.counts[row]) }

// Fill makes s the entries of dense that are not zero. Entry (i, j) gets the
// offset columns[j] + tags[i][j], where every tag is one of possible.
func (s *Sparse) Fill(dense []float32, tags []int32, columns, possible Offsets) {
	s.fill(dense, tags, columns, 0, 0)
	s.highest += possible.max()
}

// FillTagged makes s the entries of dense that are not zero and have the given
// tag. Entry (i, j) gets the offset columns[j].
func (s *Sparse) FillTagged(dense []float32, tags []int32, columns Offsets, tag int) {
	s.fill(dense, tags, columns, int32(tag), -1)
}

func (s *Sparse) fill(dense []float32, tags []int32, columns Offsets, tag, tagMask int32) {
	n := columns.Len()
	rows := len(dense) / n
	s.reset(rows, n)
	s.highest = columns.max()
	if active.compact != nil {
		active.compact(&s.values[0], &s.offsets[0], &s.counts[0], &dense[0], first(tags, len(dense)), &columns.at[0],
			rows, n, s.capacity, tag, tagMask)
		return
	}
	for i := range rows {
		next := i * s.capacity
		for j, column := range columns.at {
			if v, t := dense[i*n+j], tags[i*n+j]; v != 0 && t&tagMask == tag {
				s.values[next], s.offsets[next] = v, column+t&^tagMask
				next++
			}
		}
		s.counts[i] = int32(next - i*s.capacity)
	}
}

// Footprint is the shape of what one entry of a [Sparse] moves: runs of
// floats, such as the rows of a patch, with their places on both sides.
type Footprint struct {
	pieces             []piece
	srcReach, dstReach int
}

// piece is at most one vector of a run.
type piece struct{ src, dst, length int32 }

// NewFootprint returns runs of the given length from src[i] to dst[i].
func NewFootprint(dst, src Offsets, length int) Footprint {
	f := Footprint{srcReach: src.max() + length, dstReach: dst.max() + length}
	step := length
	if active.gather != nil {
		step = active.lanes
	}
	for i := range src.at {
		for j := 0; j < length; j += step {
			f.pieces = append(f.pieces, piece{src.at[i] + int32(j), dst.at[i] + int32(j), int32(min(step, length-j))})
		}
	}
	return f
}

// Gather multiplies s by footprints of src and adds the result to dst:
//
//	dst[rows[i] + footprint] += Σ value · src[offset + footprint]
//
// over the entries of each row i. It rewrites the floats that follow each run
// of dst unchanged, so no other thread may use them meanwhile.
func (s *Sparse) Gather(dst []float32, rows Offsets, src []float32, f Footprint) {
	m := len(s.counts)
	if m == 0 {
		return
	}
	rows = rows.Head(m)
	if active.gather == nil {
		s.gatherGo(dst, rows, src, f)
		return
	}
	to, from := firstWithSlack(dst, rows.max()+f.dstReach), firstWithSlack(src, s.highest+f.srcReach)
	each := CeilDiv(len(f.pieces), CeilDiv(len(f.pieces), len(active.gather)))
	for p := 0; p < len(f.pieces); p += each {
		routine := active.gather[min(each, len(f.pieces)-p)-1]
		routine(to, from, &s.values[0], &s.offsets[0], &s.counts[0], &rows.at[0], &f.pieces[p].src, m, s.capacity)
	}
}

func (s *Sparse) gatherGo(dst []float32, rows Offsets, src []float32, f Footprint) {
	for i, row := range rows.at {
		for e := i * s.capacity; e < i*s.capacity+int(s.counts[i]); e++ {
			value := s.values[e]
			for _, p := range f.pieces {
				sums := dst[row+p.dst:][:p.length]
				for j, v := range src[s.offsets[e]+p.src:][:len(sums)] {
					sums[j] += value * v
				}
			}
		}
	}
}
