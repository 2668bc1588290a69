package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// The second bytes of markers.
const (
	sof0, sof1, sof2   = 0xc0, 0xc1, 0xc2
	sof9, sof10, sof15 = 0xc9, 0xca, 0xcf
	dht, dac           = 0xc4, 0xcc
	rst0, rst7         = 0xd0, 0xd7
	soi, eoi, sos      = 0xd8, 0xd9, 0xda
	dqt, dri           = 0xdb, 0xdd
	app0, app1, app14  = 0xe0, 0xe1, 0xee
	// endOfFile stands for the marker after the last.
	endOfFile = 0x100
)

// Space is what an image's components mean.
type Space int

// Plain components are grey, RGB or a container's own.
const (
	Plain Space = iota
	YCbCr
	CMYK
	YCCK
)

// Header describes an image.
type Header struct {
	Width, Height, Components int
	// Space may be changed before rows are read, where a container knows better.
	Space Space
	// EXIF and XMP are parts of the file's bytes, or nil.
	EXIF, XMP []byte
}

// frame is what the segments have said so far.
type frame struct {
	Header
	progressive, arithmetic bool
	maxH, maxV              int
	restartInterval         int
	jfif, adobe             bool
	adobeTransform          byte
	quantDefined            [4]bool
	huffmanDefined          [2][4]bool
	conditioning            [2][4]byte
}

func malformed(what string) error { return errors.New("damaged JPEG: " + what) }

// ReadHeader reads up to the first scan.
func (d *Decoder) ReadHeader(data []byte) error {
	if !bytes.HasPrefix(data, []byte{0xff, soi}) {
		return errors.New("not a JPEG image")
	}
	d.frame, d.rest = frame{conditioning: defaultConditioning}, data[2:]
	marker, err := d.readToScan()
	if err != nil {
		return err
	}
	if marker != sos || d.Components == 0 {
		return malformed("it ends before its picture begins")
	}
	d.Space = d.guessSpace()
	return nil
}

func (d *Decoder) guessSpace() Space {
	transformed := d.adobe && d.adobeTransform != 0
	named := d.components[0].id == 'R' && d.components[1].id == 'G' && d.components[2].id == 'B'
	switch {
	case d.Components == 3 && (d.jfif || transformed || !d.adobe && !named):
		return YCbCr
	case d.Components == 4 && transformed:
		return YCCK
	case d.Components == 4:
		return CMYK
	}
	return Plain
}

// peekMarker passes over whatever precedes the next marker, and returns that.
func (d *Decoder) peekMarker() int {
	for {
		i := bytes.IndexByte(d.rest, 0xff)
		if i < 0 || i+1 == len(d.rest) {
			d.rest = nil
			return endOfFile
		}
		if marker := d.rest[i+1]; marker != 0 && marker != 0xff {
			d.rest = d.rest[i:]
			return int(marker)
		}
		d.rest = d.rest[i+1:]
	}
}

// segment consumes the marker at hand and its segment. It reports whether that was whole.
func (d *Decoder) segment() ([]byte, bool) {
	if len(d.rest) < 4 {
		return nil, false
	}
	end := 2 + max(int(binary.BigEndian.Uint16(d.rest[2:])), 2)
	if end > len(d.rest) {
		return nil, false
	}
	body := d.rest[4:end]
	d.rest = d.rest[end:]
	return body, true
}

// readToScan reads segments until a scan or the end of the image is at hand.
func (d *Decoder) readToScan() (marker int, err error) {
	for err == nil {
		switch marker = d.peekMarker(); {
		case marker == sos || marker == eoi || marker == endOfFile:
			return marker, nil
		case marker < sof0 || marker >= rst0 && marker <= soi: // these have no segment
			d.rest = d.rest[2:]
		default:
			body, whole := d.segment()
			if !whole {
				return endOfFile, nil
			}
			err = d.readSegment(marker, body)
		}
	}
	return 0, err
}

func (d *Decoder) readSegment(marker int, body []byte) error {
	switch {
	case marker == dht:
		return d.readHuffmanTables(body)
	case marker == dqt:
		return d.readQuantisation(body)
	case marker == dac:
		for ; len(body) >= 2; body = body[2:] {
			d.conditioning[body[0]>>4&1][body[0]&3] = body[1]
		}
	case marker <= sof15:
		return d.readFrame(marker, body)
	case marker == dri && len(body) >= 2:
		d.restartInterval = int(binary.BigEndian.Uint16(body))
	case marker == app0 && bytes.HasPrefix(body, []byte("JFIF\x00")):
		d.jfif = true
	case marker == app14 && len(body) >= 12 && bytes.HasPrefix(body, []byte("Adobe")):
		d.adobe, d.adobeTransform = true, body[11]
	case marker == app1:
		if exif, ok := bytes.CutPrefix(body, []byte("Exif\x00\x00")); ok && d.EXIF == nil {
			d.EXIF = exif
		} else if xmp, ok := bytes.CutPrefix(body, []byte("http://ns.adobe.com/xap/1.0/\x00")); ok {
			d.XMP = xmp
		}
	}
	return nil
}

func (d *Decoder) readFrame(marker int, body []byte) error {
	switch {
	case d.Components > 0:
		return malformed("it has two frame headers")
	case len(body) < 6 || len(body) < 6+3*int(body[5]):
		return malformed("its frame header is cut short")
	case !slices.Contains([]int{sof0, sof1, sof2, sof9, sof10}, marker):
		return errors.New("lossless and hierarchical JPEG are not read")
	case body[0] != 8:
		return fmt.Errorf("JPEG of %d bits is not read", body[0])
	case body[5] == 0 || int(body[5]) > len(d.components):
		return fmt.Errorf("JPEG of %d components is not read", body[5])
	}
	d.progressive, d.arithmetic = marker == sof2 || marker == sof10, marker >= sof9
	d.Height, d.Width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	if d.Components = int(body[5]); d.Width == 0 || d.Height == 0 {
		return errors.New("the image has no pixels")
	}
	for i := range d.Components {
		c, spec := &d.components[i], body[6+3*i:]
		c.id, c.h, c.v, c.quantIndex = spec[0], int(spec[1]>>4), int(spec[1]&15), spec[2]
		if c.h < 1 || c.h > 4 || c.v < 1 || c.v > 4 || c.quantIndex > 3 {
			return malformed("a component's description is out of range")
		}
		d.maxH, d.maxV = max(d.maxH, c.h), max(d.maxV, c.v)
	}
	return nil
}

func (d *Decoder) readQuantisation(body []byte) error {
	for len(body) > 0 {
		index, width := body[0]&15, 1+min(int(body[0]>>4), 1)
		if index > 3 || len(body) < 1+64*width {
			return malformed("a quantisation table is invalid")
		}
		for k, position := range zigzag[:64] {
			step := int32(body[1+k*width])
			if width == 2 {
				step = step<<8 | int32(body[2+2*k])
			}
			d.quant[index][position] = step
		}
		d.quantDefined[index], body = true, body[1+64*width:]
	}
	return nil
}

// zigzag gives the place in a block of each coefficient in a scan's order. Runs
// that overshoot in a damaged file land on the last.
var zigzag = func() (order [256]uint8) {
	k := 0
	for diagonal := range 15 {
		for i := max(diagonal-7, 0); i <= min(diagonal, 7); i++ {
			if order[k] = uint8(8*i + diagonal - i); diagonal%2 == 0 {
				order[k] = uint8(8*(diagonal-i) + i)
			}
			k++
		}
	}
	for ; k < len(order); k++ {
		order[k] = 63
	}
	return order
}()
