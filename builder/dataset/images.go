package dataset

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/picture"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

const (
	// Images of one size keep it up to keptSide squared; others shrink to defaultSide.
	keptSide    = 96
	defaultSide = 64
	// probes is how many headers decide the size and the channels.
	probes = 512
	// Files up to smallFile are handed to goroutines several at a time.
	smallFile    = 256 << 10
	maxImageFile = 2 << 30
)

// imageSamples reads one sample from each image file.
type imageSamples struct {
	*loader
	files  []*files.File
	format format
	// decoding bounds the memory that large images take at once.
	decoding *semaphore.Weighted
}

// imageReader is one goroutine's buffers.
type imageReader struct {
	picture.Decoder
	content bytes.Buffer
	values  []float32
}

var imageReaders = sync.Pool{New: func() any { return new(imageReader) }}

// withImage calls use with a reader that has opened the file, if its header is sound.
func withImage(f *files.File, firstDecoders bool, use func(*imageReader, picture.Header) error) error {
	if f.Size > maxImageFile {
		return fmt.Errorf("the file is larger than %d GiB", maxImageFile>>30)
	}
	r := imageReaders.Get().(*imageReader)
	defer imageReaders.Put(r)
	opened, err := f.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	content, seekable := opened.(io.ReaderAt)
	if !seekable {
		r.content.Reset()
		if _, err := r.content.ReadFrom(io.LimitReader(opened, f.Size)); err != nil {
			return err
		}
		content = bytes.NewReader(r.content.Bytes())
	}
	r.Standard = firstDecoders
	header, err := r.Open(content, f.Size)
	if err != nil {
		return err
	}
	return use(r, header)
}

// probe returns the headers of some of the rows, evenly spaced. Damage is reported when an image is read.
func (s *imageSamples) probe(rows []int) ([]picture.Header, error) {
	headers := make([]picture.Header, min(len(rows), probes))
	err := files.ForEach(s.ctx, len(headers), 8, func(i int) error {
		f := s.files[rows[i*len(rows)/len(headers)]]
		_ = withImage(f, s.opts.FirstDecoders, func(r *imageReader, header picture.Header) error {
			if headers[i] = header; len(s.opts.Shape) > 0 || !header.Measured && !header.Alpha {
				return nil
			}
			return s.withMemory(r.Footprint(pixels.Shape{}), func() error { return r.Survey(&headers[i]) })
		})
		return nil
	})
	return slices.DeleteFunc(headers, func(h picture.Header) bool { return h.Width == 0 }), err
}

func (s *imageSamples) prepare(_, training []int) (format, error) {
	s.decoding = semaphore.NewWeighted(s.opts.Memory)
	headers, err := s.probe(training)
	if err != nil {
		return format{}, err
	}
	s.format = format{shape: slices.Clone(s.opts.Shape)}
	for _, h := range headers {
		s.format.floats = s.format.floats || h.Deep
		s.format.signal = s.format.signal || h.Deep && s.opts.Signal || h.Measured && len(s.opts.Shape) == 0
	}
	if len(s.opts.Shape) == 0 {
		if s.format.shape = s.chooseShape(headers); s.format.signal {
			s.note("the images hold measurements outside 0..1, which are read in their own units")
		}
	}
	switch shape := s.format.shape; {
	case len(shape) != 3:
		err = fmt.Errorf("the model takes samples of %s, but images have channels, a height and a width",
			graph.FormatShape(shape))
	case graph.Size(shape) > maxSampleSize:
		err = fmt.Errorf("samples of %s are past the limit of %d values", graph.FormatShape(shape), maxSampleSize)
	}
	return s.format, err
}

// chooseChannels returns the number of bands that most images have, unless they are grey and some are not.
func (s *imageSamples) chooseChannels(headers []picture.Header) int {
	channels, having := 1, map[int]int{}
	for _, h := range headers {
		if having[h.Bands]++; h.Bands >= 3 {
			channels = 3
		}
	}
	for bands, n := range having {
		if 2*n > len(headers) && bands != 1 && bands != 3 {
			s.note("the images have %d bands, and all are learned from", bands)
			return bands
		}
	}
	return channels
}

func (s *imageSamples) chooseShape(headers []picture.Header) []int {
	channels := s.chooseChannels(headers)
	if side := s.opts.Size; side > 0 || len(headers) == 0 {
		return []int{channels, max(side, 1), max(side, 1)}
	}
	slices.SortFunc(headers, func(a, b picture.Header) int {
		return cmp.Or(a.Width*a.Height-b.Width*b.Height, a.Width-b.Width)
	})
	median, alike := headers[len(headers)/2], 0
	for _, h := range headers {
		if h.Width == median.Width && h.Height == median.Height {
			alike++
		}
	}
	h, w := workingSize(median.Height, median.Width, 2*alike > len(headers))
	if alike < len(headers) || h != median.Height || w != median.Width {
		s.noteResized(h, w, median.Height, median.Width)
	}
	return []int{channels, h, w}
}

// workingSize returns the default size for images of a typical size, which
// most of them may share.
func workingSize(h, w int, shared bool) (int, int) {
	if shared && h*w <= keptSide*keptSide {
		return h, w
	}
	side := min(int(math.Round(math.Sqrt(float64(h*w)))), defaultSide)
	return side, side
}

func (l *loader) noteResized(h, w, fromH, fromW int) {
	l.note("images are resized to %d×%d, from typically %d×%d; --size chooses another size", w, h, fromW, fromH)
}

func pictureShape(shape []int) pixels.Shape {
	return pixels.Shape{C: shape[0], H: shape[1], W: shape[2]}
}

func (s *imageSamples) read(rows []int, dst []byte) (findings, error) {
	stride, run := s.format.sampleBytes(), 1
	if s.files[rows[0]].Size < smallFile {
		run = 8
	}
	to := picture.Target{Shape: pictureShape(s.format.shape), Crop: s.opts.Crop, Signal: s.format.signal}
	return s.readEach(len(rows), run, func(i int) (remarks []string, err error) {
		err = withImage(s.files[rows[i]], s.opts.FirstDecoders, func(r *imageReader, h picture.Header) error {
			return s.withMemory(r.Footprint(to.Shape), func() error {
				r.values = pixels.Sized(r.values, to.Size())
				result, err := r.Decode(r.values, to)
				if remarks = result.Remarks; err == nil {
					s.encode(dst[i*stride:][:stride], r.values, result.White, h.Deep)
				}
				return err
			})
		})
		return remarks, err
	})
}

// encode writes a sample. Its depth is its own, or else the set's if that is less.
func (s *imageSamples) encode(dst []byte, values []float32, white float32, deep bool) {
	if s.format.floats && !deep {
		pixels.Round(values)
	}
	for i := 0; !s.format.floats && deep && i < len(values); i++ {
		values[i] = min(max(values[i]*(255/white), 0), 255)
	}
	s.format.encode(dst, values, white)
}

// withMemory calls decode once so many bytes are free.
func (s *imageSamples) withMemory(need int64, decode func() error) error {
	if need > smallData {
		need = min(need, s.opts.Memory)
		if err := s.decoding.Acquire(s.ctx, need); err != nil {
			return err
		}
		defer s.decoding.Release(need)
	}
	return decode()
}

func (s *imageSamples) appendVersion(version []byte, row int) []byte {
	return strconv.AppendBool(appendFileVersion(version, s.files[row]), s.opts.FirstDecoders)
}

func (s *imageSamples) worthCaching(rows []int) bool { return areCostly(s.files, rows) }

func areCostly(list []*files.File, rows []int) bool {
	const costOfOpening = 1 << 10
	var cost int64
	for _, row := range rows {
		cost += list[row].Size + costOfOpening
	}
	return cost >= smallData
}

func (s *imageSamples) namer() func(int) string { return files.Namer(s.files) }
