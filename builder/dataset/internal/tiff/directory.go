package tiff

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

type tag uint16

const (
	tagSubfileType     tag = 254
	tagWidth           tag = 256
	tagHeight          tag = 257
	tagBits            tag = 258
	tagCompression     tag = 259
	tagPhotometric     tag = 262
	tagFillOrder       tag = 266
	tagDescription     tag = 270
	tagStripOffsets    tag = 273
	tagOrientation     tag = 274
	tagSamples         tag = 277
	tagRowsPerStrip    tag = 278
	tagStripByteCounts tag = 279
	tagPlanar          tag = 284
	tagT4Options       tag = 292
	tagPredictor       tag = 317
	tagColourMap       tag = 320
	tagTileWidth       tag = 322
	tagTileHeight      tag = 323
	tagTileOffsets     tag = 324
	tagTileByteCounts  tag = 325
	tagExtraSamples    tag = 338
	tagSampleFormat    tag = 339
	tagJPEGTables      tag = 347
	tagJPEGStart       tag = 513
	tagSubsampling     tag = 530
	tagXMP             tag = 700
	tagNoData          tag = 42113 // GDAL's
)

const (
	maxFields = 4096
	maxText   = 1 << 20
)

// typeBytes is the size of each type of field that holds whole numbers or bytes.
var typeBytes = map[uint64]int{1: 1, 2: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 16: 8, 17: 8}

func malformed(what string) error { return errors.New("damaged TIFF: " + what) }

// file keeps the first error in reading it, so that fields need no check each.
type file struct {
	*io.SectionReader
	order binary.ByteOrder
	// word is the size of an offset: 4, or 8 in BigTIFF.
	word int
	err  error
}

// directory describes one page.
type directory struct {
	*file
	// fields holds each entry after its tag: a type, a count, and the value or its offset.
	fields map[tag][]byte
	next   uint64
}

// Orientation returns the tag of that name in EXIF data, which has the form of a TIFF file, or 0.
func Orientation(exif []byte) int {
	d, err := firstDirectory(io.NewSectionReader(bytes.NewReader(exif), 0, int64(len(exif))))
	if err != nil {
		return 0
	}
	return d.number(tagOrientation, 0)
}

func firstDirectory(r *io.SectionReader) (*directory, error) {
	f := &file{SectionReader: r, order: binary.LittleEndian, word: 4}
	head := f.read(0, 16)
	if len(head) < 16 {
		return nil, cmp.Or(f.err, malformed("its header is cut short"))
	}
	if head[0] == 'M' {
		f.order = binary.BigEndian
	}
	if f.order.Uint16(head[2:]) == 43 {
		f.word = 8
	}
	return f.directory(f.unsigned(head[f.word:][:f.word]))
}

// read returns as many of the bytes as the file has.
func (f *file) read(offset, length uint64) []byte {
	size := uint64(f.Size())
	data := make([]byte, min(length, size-min(offset, size)))
	if len(data) == 0 {
		return nil
	}
	n, err := f.ReadAt(data, int64(offset))
	if !errors.Is(err, io.EOF) {
		f.err = cmp.Or(f.err, err)
	}
	return data[:n]
}

// unsigned returns the number in some bytes.
func (f *file) unsigned(raw []byte) (value uint64) {
	for i, b := range raw {
		if f.order == binary.BigEndian {
			i = len(raw) - 1 - i
		}
		value |= uint64(b) << (8 * i)
	}
	return value
}

func (f *file) directory(offset uint64) (*directory, error) {
	countBytes, entryBytes := uint64(2), 4+2*f.word
	if f.word == 8 {
		countBytes = 8
	}
	count := f.unsigned(f.read(offset, countBytes))
	entries := f.read(offset+countBytes, min(count, maxFields)*uint64(entryBytes)+uint64(f.word))
	if count == 0 || count > maxFields || len(entries) < entryBytes {
		return nil, cmp.Or(f.err, malformed("the description of a page is missing"))
	}
	d := &directory{file: f, fields: map[tag][]byte{}}
	for ; count > 0 && len(entries) >= entryBytes; count, entries = count-1, entries[entryBytes:] {
		d.fields[tag(f.order.Uint16(entries))] = entries[2:entryBytes]
	}
	if count == 0 {
		d.next = f.unsigned(entries)
	}
	return d, nil
}

// values returns the bytes of at most so many of a field's values, and the size of one.
func (d *directory) values(t tag, most int) (raw []byte, size int) {
	field := d.fields[t]
	if field == nil {
		return nil, 1
	}
	size, known := typeBytes[d.unsigned(field[:2])]
	if !known {
		return nil, 1
	}
	count, value := d.unsigned(field[2:][:d.word]), field[2+d.word:]
	length := min(count, uint64(most)) * uint64(size)
	if count <= uint64(d.word/size) {
		return value[:length], size
	}
	return d.read(d.unsigned(value), length), size
}

func (d *directory) text(t tag) []byte {
	raw, _ := d.values(t, maxText)
	return raw
}

func (d *directory) numbers(t tag, most int) []uint64 {
	raw, size := d.values(t, most)
	list := make([]uint64, len(raw)/size)
	for i := range list {
		list[i] = d.unsigned(raw[i*size:][:size])
	}
	return list
}

// number returns a field's first value, kept small enough to multiply by another.
func (d *directory) number(t tag, otherwise int) int {
	if list := d.numbers(t, 1); len(list) > 0 {
		return int(min(list[0], math.MaxInt32))
	}
	return otherwise
}
