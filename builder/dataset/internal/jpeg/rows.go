package jpeg

import (
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/pixels"
)

// Channels returns the number of values that Row gives for a pixel.
func (h *Header) Channels() int {
	if h.Space == Plain {
		return h.Components
	}
	return 3
}

// Row writes row y of the decoded image, channels last. All but Plain components become RGB.
func (d *Decoder) Row(y int, dst []byte) {
	width := kernel.CeilDiv(d.Width, d.reduction)
	var planes [len(d.components)][]byte
	for i := range d.Components {
		planes[i] = d.upsample(&d.components[i], y)[:width]
	}
	if d.Space == YCbCr || d.Space == YCCK {
		toRGB(dst, planes[0], planes[1], planes[2])
	} else {
		channels := d.Channels()
		for c, plane := range planes[:channels] {
			for x, value := range plane {
				dst[x*channels+c] = value
			}
		}
	}
	if d.Space != CMYK && d.Space != YCCK {
		return
	}
	for i, value := range dst[:3*width] {
		if d.Space == CMYK { // Adobe stores inks inverted; the transform of YCCK undoes that for three
			value = ^value
		}
		paper := int(planes[3][i/3])
		dst[i] = byte(paper - (int(value)*paper+127)/255)
	}
}

// toRGB converts planes of full-range YCbCr. The factors are those of ITU-R BT.601, times 2¹⁶.
func toRGB(dst, lumas, cbs, crs []byte) {
	cbs, crs = cbs[:len(lumas)], crs[:len(lumas)]
	for x, luma := range lumas {
		grey, cb, cr := int32(luma)<<16+1<<15, int32(cbs[x])-128, int32(crs[x])-128
		r, g, b := (grey+91881*cr)>>16, (grey-22554*cb-46802*cr)>>16, (grey+116130*cb)>>16
		if uint32(r|g|b) > 255 {
			r, g, b = int32(clamp(r)), int32(clamp(g)), int32(clamp(b))
		}
		rgb := dst[3*x : 3*x+3]
		rgb[0], rgb[1], rgb[2] = byte(r), byte(g), byte(b)
	}
}

// upsample returns a component's part of row y. Along an axis that is halved,
// it takes three parts of the nearest sample and one of the next. Where it does
// so and how it rounds are libjpeg's choices; elsewhere it repeats samples.
func (d *Decoder) upsample(c *component, y int) []byte {
	stepX, stepY := d.maxH*8/(d.reduction*c.h*c.side), d.maxV*8/(d.reduction*c.v*c.side)
	near := c.samples[y/stepY*c.stride:][:c.width]
	if stepX == 1 && stepY == 1 {
		return near
	}
	c.upsampled = pixels.Sized(c.upsampled, c.width*stepX)
	dst, far := c.upsampled, near
	if stepY == 2 {
		far = c.samples[min(max(y/2+y%2*2-1, 0), c.height-1)*c.stride:][:len(near)]
	}
	switch {
	case d.reduction == 8 || stepX > 2 || stepY > 2 || stepX == 2 && c.width <= 2:
		for x := range dst {
			dst[x] = near[x/stepX]
		}
	case stepX == 1:
		for x := range near {
			dst[x] = byte((3*int(near[x]) + int(far[x]) + 1 + y%2) >> 2)
		}
	case stepY == 1:
		doubleWidth(dst, near, far, 4, 8)
	default:
		doubleWidth(dst, near, far, 8, 7)
	}
	return dst
}

func doubleWidth(dst, near, far []byte, evenBias, oddBias int) {
	far = far[:len(near)]
	left := 3*int(near[0]) + int(far[0])
	dst[0] = byte((4*left + evenBias) >> 4)
	for x := 1; x < len(near); x++ {
		right, pair := 3*int(near[x])+int(far[x]), dst[2*x-1:2*x+1]
		pair[0], pair[1] = byte((3*left+right+oddBias)>>4), byte((3*right+left+evenBias)>>4)
		left = right
	}
	dst[len(dst)-1] = byte((4*left + oddBias) >> 4)
}
