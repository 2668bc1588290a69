package picture

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"image"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/tiff"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

func describeTIFF(d *Decoder, _ []byte) (Header, error) {
	m, err := tiff.Open(d.file)
	if d.tiff = m; err != nil {
		return Header{}, err
	}
	return Header{Width: m.Width, Height: m.Height, Bands: m.Bands, Deep: m.White != 255, Measured: m.White == 0,
		Alpha: m.Alpha != tiff.NoAlpha, metadata: metadata{orientation(m.Orientation), m.XMP}}, nil
}

// Survey corrects the header of the open image, which is Measured or has Alpha, by its values.
// Those in 0..1 are pixels after all. Opacity is mostly none or full, and then does not count as a band.
func (d *Decoder) Survey(h *Header) (err error) {
	defer recoverDecoder(&err)
	m, outside, extremes := d.tiff, false, 0
	d.row = pixels.Sized(d.row, m.Width*m.Bands)
	for y := 0; y < m.Height && !outside; y++ {
		if err := m.Row(y, d.row); err != nil {
			return err
		}
		outside = h.Measured && (slices.Min(d.row) < 0 || slices.Max(d.row) > 1)
		for i := m.Bands - 1; i < len(d.row) && h.Alpha; i += m.Bands {
			if d.row[i] == 0 || d.row[i] == m.White {
				extremes++
			}
		}
	}
	if h.Measured = outside; 2*extremes > m.Width*m.Height {
		h.Bands--
	}
	return nil
}

// decodeTIFF gives a model all the bands if it takes so many, and else the first.
func decodeTIFF(d *Decoder, to Target) (source, error) {
	m := d.tiff
	var remarks []string
	if m.MorePages {
		remarks = append(remarks, "only the first page is used, as the others are not bands of it")
	}
	if d.header.Alpha && to.C != m.Bands && (!to.Signal || !d.header.Deep) {
		return d.flattenTIFF(remarks)
	}
	kept := min(to.C, m.Bands)
	if to.C == 1 && m.Colour {
		kept = 3
	} else if kept == 2 && to.C == 3 {
		kept = 1
	}
	if kept < m.Bands {
		remarks = append(remarks, fmt.Sprintf("the model takes only the first %d of %d bands", kept, m.Bands))
	}
	var low, high float32
	d.row = pixels.Sized(d.row, m.Width*m.Bands)
	err := m.Row(0, d.row) // so that a header that lies is refused at once
	if err != nil {
		return source{}, err
	}
	rows := func(y int, row []float32) {
		if err == nil && kept == m.Bands {
			err = m.Row(y, row)
		} else if err == nil {
			err = m.Row(y, d.row)
			for x := range m.Width {
				copy(row[x*kept:][:kept], d.row[x*m.Bands:])
			}
		}
		if d.header.Measured && !to.Signal {
			low, high = min(low, slices.Min(row)), max(high, slices.Max(row))
		}
	}
	return source{pixels.Shape{C: kept, H: m.Height, W: m.Width}, 1, rows, func() (Result, error) {
		if m.Gaps {
			remarks = append(remarks, "values that are missing or not finite are taken as 0")
		}
		// Reflectances and resampled pictures overshoot a little.
		if err == nil && (low < -1 || high > 2) {
			err = fmt.Errorf("its values reach from %g to %g, where pixels in 0..1 are needed: scale them, or take "+
				"them as a signal", low, high)
		}
		return Result{cmp.Or(m.White, 1), remarks}, err
	}}, nil
}

// flattenTIFF takes the last band as opacity, as in any other format.
func (d *Decoder) flattenTIFF(remarks []string) (source, error) {
	m := d.tiff
	d.row = pixels.Sized(d.row, m.Width*m.Bands)
	img, opaque := image.NRGBA64{Stride: 8 * m.Width, Rect: image.Rect(0, 0, m.Width, m.Height)}, true
	for y := range m.Height {
		if err := m.Row(y, d.row); err != nil {
			return source{}, err
		}
		for pixel := range slices.Chunk(d.row, m.Bands) {
			alpha := pixel[m.Bands-1]
			for _, value := range [4]float32{pixel[0], pixel[1%(m.Bands-1)], pixel[2%(m.Bands-1)], alpha} {
				if m.Alpha == tiff.Premultiplied {
					value = min(value, alpha)
				}
				img.Pix = binary.BigEndian.AppendUint16(img.Pix, uint16(value/m.White*0xffff+0.5))
			}
			opaque = opaque && alpha == m.White
		}
	}
	if !opaque {
		remarks = append(remarks, fmt.Sprintf("band %d is taken as transparency, as the file marks it", m.Bands))
	}
	if m.Alpha == tiff.Premultiplied {
		return d.sourceOf((*image.RGBA64)(&img), pixels.Origin{}, remarks...), nil
	}
	return d.sourceOf(&img, pixels.Origin{}, remarks...), nil
}
