package picture

import "github.com/wtaonnx/wtaonnx/internal/pixels"

// reducedFrom is the number of pixels above which a picture is not decoded in full, if less will do.
const reducedFrom = 1 << 20

func describeJPEG(d *Decoder, start []byte) (Header, error) {
	j := &d.jpeg
	err := j.ReadHeader(start)
	if err == nil && j.Channels() == 2 {
		err = errUnknownFormat
	}
	return Header{Width: j.Width, Height: j.Height, Bands: j.Channels(), reducible: true,
		metadata: metadata{exifOrientation(j.EXIF), j.XMP}}, err
}

func decodeJPEG(d *Decoder, to Target) (source, error) {
	j := &d.jpeg
	file, err := d.read(d.file.Size())
	if err == nil {
		err = j.ReadHeader(file) // again, as it may have been read from a part
	}
	if err != nil {
		return source{}, err
	}
	shape := pixels.Shape{C: j.Channels(), H: j.Height, W: j.Width}
	reduction := reductionFor(shape, to.Shape)
	lost, err := j.Decode(reduction)
	if err != nil {
		return source{}, err
	}
	rows := func(y int, row []float32) {
		d.levels = pixels.Sized(d.levels, len(row))
		j.Row(y, d.levels)
		for i, level := range d.levels[:len(row)] {
			row[i] = float32(level)
		}
	}
	return source{shape, reduction, rows, func() (Result, error) { return Result{White: 255}, nil }}, checkLoss(lost)
}

// reductionFor leaves half as many pixels again as are wanted, for the filter to smooth.
func reductionFor(from, to pixels.Shape) int {
	reduction, most := 1, min(from.W/max(to.W*3/2, 1), from.H/max(to.H*3/2, 1), 8)
	for from.W*from.H > reducedFrom && 2*reduction <= most {
		reduction *= 2
	}
	return reduction
}
