package ndarray

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxAxes      = 8
	maxNPYHeader = 1 << 16
	npyMagic     = "\x93NUMPY"
)

// ErrObjects reports a NumPy array that only Python can read.
var ErrObjects = errors.New(
	"the array holds pickled Python objects; save numbers or strings of one shape, for instance with np.stack or " +
		".astype(str)")

// Open parses the header of a NumPy or IDX file.
func Open(file *io.SectionReader) (*Array, error) {
	head := make([]byte, min(file.Size(), 12+4*maxAxes))
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, file.Size()), head); err != nil {
		return nil, err
	}
	array := &Array{file: file}
	err := errors.New("not a NumPy or IDX file")
	switch {
	case len(head) >= 12 && bytes.HasPrefix(head, []byte(npyMagic)):
		err = array.parseNPY(head)
	case len(head) >= 4 && head[0] == 0 && head[1] == 0:
		err = array.parseIDX(head)
	}
	if err == nil {
		err = array.checkSize()
	}
	if err != nil {
		return nil, err
	}
	return array, nil
}

var idxTypes = map[byte]element{
	0x08: {'u', 1, true}, 0x09: {'i', 1, true}, 0x0b: {'i', 2, true},
	0x0c: {'i', 4, true}, 0x0d: {'f', 4, true}, 0x0e: {'f', 8, true},
}

func (a *Array) parseIDX(head []byte) error {
	element, known := idxTypes[head[2]]
	axes := int(head[3])
	if !known || axes == 0 || axes > maxAxes {
		return fmt.Errorf("not an IDX file: it starts with % x", head[:4])
	}
	a.element, a.offset = element, int64(4+4*axes)
	if int64(len(head)) < a.offset {
		return fmt.Errorf("the file is cut short: its header needs %d bytes, but it has %d", a.offset, len(head))
	}
	for axis := range axes {
		a.Shape = append(a.Shape, int(binary.BigEndian.Uint32(head[4+4*axis:])))
	}
	return nil
}

var (
	npyType  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)(\w)(\d{0,4})['"]`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\sL,]*)\)`)
)

func (a *Array) parseNPY(head []byte) error {
	start, length := int64(10), int64(binary.LittleEndian.Uint16(head[8:]))
	if version := head[len(npyMagic)]; version > 1 {
		start, length = 12, int64(binary.LittleEndian.Uint32(head[8:]))
	}
	if a.offset = start + length; length > maxNPYHeader || a.offset > a.file.Size() {
		return fmt.Errorf("the header claims to be %d bytes long, in a file of %d", length, a.file.Size())
	}
	text, err := io.ReadAll(io.NewSectionReader(a.file, start, length))
	if err != nil {
		return err
	}
	kind, order, shape := npyType.FindSubmatch(text), npyOrder.FindSubmatch(text), npyShape.FindSubmatch(text)
	if order == nil || shape == nil {
		return errors.New("the NumPy header is damaged")
	}
	if kind == nil {
		return errors.New("the array holds records or dates, not plain numbers or strings")
	}
	a.kind, a.bigEndian, a.fortran = kind[2][0], string(kind[1]) == ">", string(order[1]) == "True"
	a.size, _ = strconv.Atoi(string(kind[3]))
	if a.kind == 'O' {
		return ErrObjects
	}
	if a.kind == 'U' {
		a.size *= 4
	}
	if !a.supported() {
		return fmt.Errorf("the type %s%s is not supported: use real numbers or strings", kind[2], kind[3])
	}
	for _, field := range strings.FieldsFunc(string(shape[1]), func(r rune) bool { return r < '0' || r > '9' }) {
		n, err := strconv.Atoi(field)
		if err != nil || len(a.Shape) == maxAxes {
			return fmt.Errorf("the shape (%s) is too large", shape[1])
		}
		a.Shape = append(a.Shape, n)
	}
	if a.Shape == nil {
		a.Shape = []int{1}
	}
	return nil
}

func (a *Array) checkSize() error {
	need := big.NewInt(int64(a.size))
	for axis, n := range a.Shape {
		if n == 0 && (axis > 0 || len(a.Shape) > 1 && a.fortran) {
			return fmt.Errorf("the shape %v is empty", a.Shape)
		}
		need.Mul(need, big.NewInt(int64(n)))
	}
	if have := a.file.Size() - a.offset; need.Cmp(big.NewInt(have)) != 0 {
		return fmt.Errorf("the shape %v needs %d bytes of data, but the file has %d", a.Shape, need, have)
	}
	if a.Len() > 0 {
		a.stride = need.Int64() / int64(a.Len())
	}
	return nil
}

// CIFAR describes a binary batch, whose records are labelBytes labels and a
// 32×32 colour image. It returns the last label of each record, the finest.
func CIFAR(file *io.SectionReader, labelBytes int) (images, labels *Array, err error) {
	record := int64(labelBytes + 3*32*32)
	if file.Size() == 0 || file.Size()%record != 0 {
		return nil, nil, fmt.Errorf("%d bytes is not a whole number of CIFAR records of %d bytes", file.Size(), record)
	}
	n, bytes := int(file.Size()/record), element{kind: 'u', size: 1}
	images = &Array{Shape: []int{n, 3, 32, 32}, element: bytes, file: file, offset: int64(labelBytes), stride: record}
	labels = &Array{Shape: []int{n}, element: bytes, file: file, offset: int64(labelBytes - 1), stride: record}
	return images, labels, nil
}
