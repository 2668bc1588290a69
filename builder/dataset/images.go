package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/picture"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

const (
	// Images of one size keep it up to keptSide squared; others shrink to defaultSide.
	keptSide    = 96
	defaultSide = 64
	// probes is how many headers decide the size and the channels.
	probes = 512
	// Files up to smallFile are read in one call; larger ones are streamed.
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
	reader  bytes.Reader
	values  []float32
}

var imageReaders = sync.Pool{New: func() any { return new(imageReader) }}

// withImage calls use with the open file, if its header is sound.
func withImage(f *files.File, use func(*imageReader, io.ReadSeeker, picture.Header) error) error {
	if f.Size > maxImageFile {
		return fmt.Errorf("the file is larger than %d GiB", maxImageFile>>30)
	}
	r := imageReaders.Get().(*imageReader)
	defer imageReaders.Put(r)
	var content io.ReadSeeker
	if f.Size > smallFile {
		opened, err := f.Open()
		if err != nil {
			return err
		}
		defer opened.Close()
		content, _ = opened.(io.ReadSeeker)
	}
	if content == nil {
		if err := f.ReadInto(&r.content); err != nil {
			return err
		}
		r.reader.Reset(r.content.Bytes())
		content = &r.reader
	}
	header, err := r.Header(content, f.Size)
	if err != nil {
		return err
	}
	return use(r, content, header)
}

func (s *imageSamples) prepare(_, training []int) (format, error) {
	headers := make([]picture.Header, min(len(training), probes))
	err := files.ForEach(s.ctx, len(headers), 8, func(i int) error {
		// Damage is reported when the image is read.
		_ = withImage(s.files[training[i*len(training)/len(headers)]],
			func(_ *imageReader, _ io.ReadSeeker, header picture.Header) error {
				headers[i] = header
				return nil
			})
		return nil
	})
	headers = slices.DeleteFunc(headers, func(h picture.Header) bool { return h.Width == 0 })
	shape := s.opts.Shape
	if len(shape) == 0 {
		shape = s.chooseShape(headers)
	}
	if len(shape) != 3 || shape[0] != 1 && shape[0] != 3 {
		return format{}, fmt.Errorf(
			"the model takes samples of %s, but images have a height, a width and 1 or 3 channels", dimensions(shape))
	}
	s.format = format{shape: slices.Clone(shape),
		floats: slices.ContainsFunc(headers, func(h picture.Header) bool { return h.Deep })}
	s.decoding = semaphore.NewWeighted(s.opts.Memory)
	return s.format, err
}

func (s *imageSamples) chooseShape(headers []picture.Header) []int {
	channels := 1
	if slices.ContainsFunc(headers, func(h picture.Header) bool { return h.Colour }) {
		channels = 3
	}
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

func (s *imageSamples) read(rows []int, dst []byte) (map[int]string, error) {
	var mutex sync.Mutex
	damaged := map[int]string{}
	stride, run := s.format.sampleBytes(), 1
	if s.files[rows[0]].Size < smallFile {
		run = 8
	}
	return damaged, files.ForEach(s.ctx, len(rows), run, func(i int) error {
		err := s.readOne(s.files[rows[i]], dst[i*stride:][:stride])
		// A file that the system cannot read now may be sound, so that is not
		// recorded as damage.
		if _, system := errors.AsType[*fs.PathError](err); err == nil || system && !s.lenient || s.ctx.Err() != nil {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		damaged[i] = err.Error()
		return nil
	})
}

func (s *imageSamples) readOne(f *files.File, dst []byte) error {
	return withImage(f, func(r *imageReader, content io.ReadSeeker, header picture.Header) error {
		const bytesPerPixel = 8 // with the decoder's own buffers
		if need := int64(header.Width*header.Height) * bytesPerPixel; need > smallData {
			need = min(need, s.opts.Memory)
			if err := s.decoding.Acquire(s.ctx, need); err != nil {
				return err
			}
			defer s.decoding.Release(need)
		}
		shape := pictureShape(s.format.shape)
		r.values = sized(r.values, shape.Size())
		r.Crop = s.opts.Crop
		if err := r.Decode(content, header, shape, r.values); err != nil {
			return err
		}
		s.format.encode(dst, r.values, 255)
		return nil
	})
}

func (s *imageSamples) appendVersion(version []byte, row int) []byte {
	return appendFileVersion(version, s.files[row])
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
