package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// runValues is about how many values a goroutine converts at a time.
const runValues = 1 << 18

// stack is an array of samples, or a list of files of one each.
type stack struct {
	name     string
	length   int
	rowShape []int
	uint8    bool
	// read writes ascending rows to dst.
	read    func(rows []int, dst []float32) error
	file    func(row int) *files.File
	rowName func(row int) string

	first int // the number of its first row among all stacks
	axes  axes
	scale float32 // by which its values are divided
}

// arraySamples reads the rows of stacks, one after another.
type arraySamples struct {
	*loader
	stacks []*stack
	format format
	// costly is set if each sample has a file of its own.
	costly bool
}

func (s *arraySamples) add(next *stack) {
	if n := len(s.stacks); n > 0 {
		next.first = s.stacks[n-1].first + s.stacks[n-1].length
	}
	s.stacks = append(s.stacks, next)
}

func (s *arraySamples) stackOf(row int) *stack {
	after, _ := slices.BinarySearchFunc(s.stacks, row+1, func(a *stack, row int) int { return a.first - row })
	return s.stacks[after-1]
}

func (s *arraySamples) prepare(rows, training []int) (_ format, err error) {
	for _, a := range s.stacks {
		if graph.Size(a.rowShape) > maxSampleSize {
			return format{}, fmt.Errorf("%s: samples of %s are past the limit of %d values", a.name,
				graph.FormatShape(a.rowShape), maxSampleSize)
		}
		if a.axes, err = readAxes(a.rowShape, s.opts); err != nil {
			return format{}, fmt.Errorf("%s: %w", a.name, err)
		}
	}
	leader := s.stackOf(training[0])
	s.format = format{shape: leader.axes.shape, signal: s.opts.Signal || len(leader.axes.shape) == 2}
	if err := s.chooseScales(rows); err != nil {
		return format{}, err
	}
	switch own := leader.axes.shape; {
	case len(s.opts.Shape) > 0:
		s.format.shape = slices.Clone(s.opts.Shape)
	case s.format.signal && s.opts.Size > 0:
		return format{}, fmt.Errorf("%s holds signals, which cannot be resized", leader.name)
	case s.format.signal && len(own) == 2:
		s.note("%s is read as signals of %s and length %d, in their own units", leader.name, count(own[0], "channel"),
			own[1])
	case s.format.signal:
		s.note("%s is read as spectrograms of %s, in their own units", leader.name, graph.FormatShape(own))
	case s.opts.Size > 0:
		s.format.shape = []int{own[0], s.opts.Size, s.opts.Size}
	}
	for _, a := range s.stacks {
		from, to := a.axes.shape, s.format.shape
		resizable := !s.format.signal && len(from) == 3 && len(to) == 3 && (from[0] == to[0] || from[0]*to[0] == 3)
		if !resizable && !slices.Equal(from, to) {
			return format{}, fmt.Errorf("%s has samples of %s where %s is needed, channels first", a.name,
				graph.FormatShape(from), graph.FormatShape(to))
		}
	}
	return s.format, nil
}

// chooseScales takes values as pixels if, in each stack, all lie in 0..1 or all
// are whole numbers in 0..255. Otherwise they are a signal.
func (s *arraySamples) chooseScales(rows []int) error {
	errSignal := errors.New("not pixels")
	for _, a := range s.stacks {
		if a.scale = 255; a.uint8 || s.format.signal {
			continue
		}
		var aboveOne, fractional atomic.Bool
		err := s.eachRun(a, rows, func(_ int, values []float32, _ *arrayBuffers) error {
			above, fraction := false, false
			for _, value := range values {
				if !(value >= 0 && value <= 255) {
					return errSignal
				}
				above, fraction = above || value > 1, fraction || value != float32(int32(value))
			}
			aboveOne.CompareAndSwap(false, above)
			fractional.CompareAndSwap(false, fraction)
			if aboveOne.Load() && fractional.Load() {
				return errSignal
			}
			return nil
		})
		switch {
		case errors.Is(err, errSignal):
			if s.format.signal = true; len(s.opts.Shape) > 0 {
				s.note("the values of %s are not pixels, in 0..1 or whole numbers in 0..255, and are used as they are",
					a.name)
			}
		case err != nil:
			return err
		case !aboveOne.Load():
			a.scale, s.format.floats = 1, true
		}
	}
	if s.format.signal {
		s.format.floats = true
		for _, a := range s.stacks {
			a.scale = 1
		}
	}
	return nil
}

type arrayBuffers struct {
	pixels.Resizer
	rows                    []int
	values, turned, resized []float32
}

var arrayBufferPool = sync.Pool{New: func() any { return new(arrayBuffers) }}

// eachRun reads those of the rows that lie in a stack, in parallel runs, and
// gives use the position in rows at which each run starts.
func (s *arraySamples) eachRun(a *stack, rows []int,
	use func(position int, values []float32, b *arrayBuffers) error) error {
	start, _ := slices.BinarySearch(rows, a.first)
	end, _ := slices.BinarySearch(rows, a.first+a.length)
	size := graph.Size(a.rowShape)
	run := max(runValues/size, 1)
	return files.ForEach(s.ctx, (end-start+run-1)/run, 1, func(i int) error {
		b := arrayBufferPool.Get().(*arrayBuffers)
		defer arrayBufferPool.Put(b)
		position := start + i*run
		b.rows = b.rows[:0]
		for _, row := range rows[position:min(position+run, end)] {
			b.rows = append(b.rows, row-a.first)
		}
		b.values = pixels.Sized(b.values, len(b.rows)*size)
		if err := a.read(b.rows, b.values); err != nil {
			return err
		}
		return use(position, b.values, b)
	})
}

func (s *arraySamples) read(rows []int, dst []byte) (findings, error) {
	stride := s.format.sampleBytes()
	for _, a := range s.stacks {
		size := graph.Size(a.rowShape)
		err := s.eachRun(a, rows, func(position int, values []float32, b *arrayBuffers) error {
			for i, row := range b.rows {
				sample := values[i*size:][:size]
				if !a.uint8 && slices.ContainsFunc(sample, isNotFinite) {
					return fmt.Errorf("%s holds NaN, infinity or a number too large for float32", a.rowName(row))
				}
				s.format.encode(dst[(position+i)*stride:], s.arrange(a, sample, b), a.scale)
			}
			return nil
		})
		if err != nil {
			return findings{}, err
		}
	}
	return findings{}, nil
}

func isNotFinite(value float32) bool { return !(value >= -math.MaxFloat32 && value <= math.MaxFloat32) }

// arrange returns a sample in the format's shape, channels last.
func (s *arraySamples) arrange(a *stack, sample []float32, b *arrayBuffers) []float32 {
	b.Crop = s.opts.Crop
	if a.axes.channelsFirst {
		b.turned = pixels.Sized(b.turned, len(sample))
		toChannelsLast(b.turned, sample, a.axes.shape[0])
		sample = b.turned
	}
	if slices.Equal(a.axes.shape, s.format.shape) {
		return sample
	}
	to := pictureShape(s.format.shape)
	b.resized = pixels.Sized(b.resized, to.Size())
	b.Resize(b.resized, to, pictureShape(a.axes.shape), func(y int, row []float32) { copy(row, sample[y*len(row):]) })
	return b.resized
}

func (s *arraySamples) appendVersion(version []byte, row int) []byte {
	a := s.stackOf(row)
	version = appendFileVersion(version, a.file(row-a.first))
	for _, n := range a.axes.shape {
		version = binary.AppendVarint(version, int64(n))
	}
	version = strconv.AppendBool(append(version, byte(a.scale)), a.axes.channelsFirst)
	return binary.AppendVarint(version, int64(row-a.first))
}

func (s *arraySamples) worthCaching([]int) bool { return s.costly }

func (s *arraySamples) namer() func(int) string {
	names := &arraySamples{}
	for _, a := range s.stacks {
		names.add(&stack{length: a.length, rowName: a.rowName})
	}
	return func(row int) string {
		a := names.stackOf(row)
		return a.rowName(row - a.first)
	}
}
