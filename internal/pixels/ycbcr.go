package pixels

import (
	"cmp"
	"image"
)

// ycbcrRows converts a JPEG, HEIC or lossy WebP image to RGB. Go's own conversion
// repeats each chroma sample, where libjpeg and libwebp interpolate, and takes
// WebP's studio range for JPEG's full one; either changes what a model sees.
type ycbcrRows struct {
	img          *image.YCbCr
	stepX, stepY int // pixels for each chroma sample
	smooth       bool
	factors      factors
	cb, cr, half []int32
}

var chromaSteps = map[image.YCbCrSubsampleRatio][2]int{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1},
	image.YCbCrSubsampleRatio420: {2, 2}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

// factors turn YCbCr into RGB. All but black are times 2¹⁶.
type factors struct{ black, gain, crToR, cbToG, crToG, cbToB int32 }

// matrices has the factors for the full and for the studio range, by [Origin.Matrix].
var matrices = map[int][2]factors{
	0: {{0, 65536, 91881, 22554, 46802, 116130}, {16, 76309, 104597, 25675, 53279, 132201}},  // BT.601
	1: {{0, 65536, 103206, 12276, 30679, 121609}, {16, 76309, 117489, 13975, 34925, 138438}}, // BT.709
	9: {{0, 65536, 96639, 10784, 37444, 123299}, {16, 76309, 110014, 12277, 42626, 140363}},  // BT.2020
}

func (r *ycbcrRows) reset(img *image.YCbCr, origin Origin) {
	ranges := cmp.Or(matrices[origin.Matrix], matrices[0])
	if r.factors = ranges[0]; origin.StudioRange {
		r.factors = ranges[1]
	}
	steps, width := chromaSteps[img.SubsampleRatio], img.Rect.Dx()
	r.img, r.stepX, r.stepY = img, steps[0], steps[1]
	r.smooth = r.stepX <= 2
	r.half = Sized(r.half, (width+r.stepX-1)/r.stepX)
	r.cb, r.cr = Sized(r.cb, len(r.half)*r.stepX), Sized(r.cr, len(r.half)*r.stepX)
}

// read is a [Rows].
func (r *ycbcrRows) read(y int, row []float32) {
	r.upsample(r.cb, r.img.Cb, y)
	r.upsample(r.cr, r.img.Cr, y)
	f := r.factors
	lumas := r.img.Y[y*r.img.YStride:][:len(row)/3]
	cbs, crs := r.cb[:len(lumas)], r.cr[:len(lumas)]
	for x, luma := range lumas {
		grey, cb, cr := (int32(luma)-f.black)*f.gain+1<<15, cbs[x]-128, crs[x]-128
		rgb := row[3*x : 3*x+3]
		rgb[0] = clamp(grey + f.crToR*cr)
		rgb[1] = clamp(grey - f.cbToG*cb - f.crToG*cr)
		rgb[2] = clamp(grey + f.cbToB*cb)
	}
}

func clamp(fixed int32) float32 { return float32(min(max(fixed>>16, 0), 255)) }

// upsample writes the chroma of row y: along each halved axis, three parts of
// the nearest sample and one of the next nearest.
func (r *ycbcrRows) upsample(dst []int32, plane []byte, y int) {
	nearY, half := y/r.stepY, r.half
	farY := nearY
	if r.smooth && r.stepY == 2 {
		farY = min(max(nearY+2*(y%2)-1, 0), (r.img.Rect.Dy()-1)/2)
	}
	near, far := plane[nearY*r.img.CStride:][:len(half)], plane[farY*r.img.CStride:][:len(half)]
	for x := range half {
		half[x] = 3*int32(near[x]) + int32(far[x])
	}
	if r.stepX != 2 {
		for x := range dst {
			dst[x] = (half[x>>(r.stepX/2)] + 2) >> 2
		}
		return
	}
	for x, value := range half {
		dst[2*x] = (3*value + half[max(x-1, 0)] + 8) >> 4
		dst[2*x+1] = (3*value + half[min(x+1, len(half)-1)] + 7) >> 4
	}
}
