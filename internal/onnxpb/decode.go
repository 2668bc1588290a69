package onnxpb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/gogo/protobuf/proto"
	"github.com/gogo/protobuf/protoc-gen-gogo/descriptor"
)

// MaxSize is the size in bytes of the largest protocol buffer.
const MaxSize = math.MaxInt32

// Two bytes of a file can decode to a message of hundreds, and the decoder
// recurses without limit. These bounds keep its memory and its stack small.
const (
	maxDepth    = 100
	maxMessages = 250_000
	maxFields   = 1_000_000
	// Packed integers grow up to eightfold. Lists of 32-bit ones get more room
	// because they may hold float16 weights.
	maxPacked64 = 4 << 20
	maxPacked32 = 80 << 20
)

// Decode returns the model in data, after [Check] has passed it.
func Decode(data []byte) (*ModelProto, error) {
	if err := Check(bytes.NewReader(data), int64(len(data))); err != nil {
		return nil, err
	}
	model := new(ModelProto)
	if err := model.Unmarshal(data); err != nil {
		return nil, fmt.Errorf("not an ONNX model, or a damaged one: %w", err)
	}
	return model, nil
}

// Check reports whether size bytes of r are a well-formed model within the
// limits on size, nesting and number of parts. It skips over the weights, so
// it is quick and needs no memory however large the file.
func Check(r io.ReaderAt, size int64) error {
	if size > MaxSize {
		return fmt.Errorf("the file has %d bytes; an ONNX file has at most %d", size, MaxSize)
	}
	s := scanner{r: r, size: size}
	return s.message(modelLayout(), size, 1)
}

// layout tells which fields of a message grow when they are decoded.
type layout struct {
	messages map[uint64]*layout
	// integers gives the bits in each element of the fields that hold integers.
	integers map[uint64]int
}

var modelLayout = sync.OnceValue(func() *layout {
	file, model := descriptor.ForMessage(new(ModelProto))
	layouts := map[string]*layout{}
	named := func(name string) *layout {
		if layouts[name] == nil {
			layouts[name] = &layout{map[uint64]*layout{}, map[uint64]int{}}
		}
		return layouts[name]
	}
	var describe func(scope string, messages []*descriptor.DescriptorProto)
	describe = func(scope string, messages []*descriptor.DescriptorProto) {
		for _, message := range messages {
			name := scope + "." + message.GetName()
			for _, field := range message.Field {
				switch number := uint64(field.GetNumber()); field.GetType() {
				case descriptor.FieldDescriptorProto_TYPE_MESSAGE:
					named(name).messages[number] = named(field.GetTypeName())
				case descriptor.FieldDescriptorProto_TYPE_INT64, descriptor.FieldDescriptorProto_TYPE_UINT64:
					named(name).integers[number] = 64
				case descriptor.FieldDescriptorProto_TYPE_INT32:
					named(name).integers[number] = 32
				}
			}
			describe(name, message.NestedType)
		}
	}
	scope := "." + file.GetPackage()
	describe(scope, file.MessageType)
	return named(scope + "." + model.GetName())
})

type scanner struct {
	r        io.ReaderAt
	size, at int64
	// window holds the bytes of r from windowAt on.
	window   []byte
	windowAt int64
	buffer   [4096]byte

	messages, fields, packed32, packed64 int64
}

func (s *scanner) message(l *layout, end int64, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("the model is nested more than %d levels deep", maxDepth)
	}
	s.messages++
	for s.at < end {
		if err := s.field(l, end, depth); err != nil {
			return err
		}
		s.fields++
		switch {
		case s.messages > maxMessages:
			return fmt.Errorf("the model has more than %d parts (nodes, attributes and tensors)", maxMessages)
		case s.fields > maxFields:
			return fmt.Errorf("the model has more than %d fields", maxFields)
		case s.packed64 > maxPacked64 || s.packed32 > maxPacked32:
			return fmt.Errorf("the model has more than %d bytes of 64-bit or %d of 32-bit integer lists: save its "+
				"tensors as raw data",
				maxPacked64, maxPacked32)
		}
	}
	return nil
}

func (s *scanner) field(l *layout, end int64, depth int) error {
	key, err := s.varint(end)
	if err != nil {
		return err
	}
	number, wire := key>>3, key&7
	var length uint64
	switch {
	case number == 0 || number >= 1<<29:
		err = s.damaged()
	case wire == proto.WireVarint:
		_, err = s.varint(end)
	case wire == proto.WireBytes:
		length, err = s.varint(end)
	case wire == proto.WireFixed32:
		length = 4
	case wire == proto.WireFixed64:
		length = 8
	default:
		err = s.damaged()
	}
	switch {
	case err != nil:
		return err
	case length > uint64(end-s.at):
		return s.overrun(end)
	case wire == proto.WireBytes && l.messages[number] != nil:
		return s.message(l.messages[number], s.at+int64(length), depth+1)
	case l.integers[number] == 32:
		s.packed32 += int64(length)
	case l.integers[number] == 64:
		s.packed64 += int64(length)
	}
	s.at += int64(length)
	return nil
}

func (s *scanner) varint(end int64) (uint64, error) {
	if min(s.at+binary.MaxVarintLen64, s.size) > s.windowAt+int64(len(s.window)) {
		n, err := s.r.ReadAt(s.buffer[:], s.at)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		s.window, s.windowAt = s.buffer[:n], s.at
	}
	value, n := binary.Uvarint(s.window[s.at-s.windowAt:])
	if n < 0 {
		return 0, s.damaged()
	}
	if s.at += int64(n); n == 0 || s.at > end {
		return 0, s.overrun(end)
	}
	return value, nil
}

func (s *scanner) damaged() error {
	return fmt.Errorf("not an ONNX model, or a damaged one: invalid field at byte %d", s.at)
}

func (s *scanner) overrun(end int64) error {
	if end < s.size {
		return s.damaged()
	}
	return fmt.Errorf("truncated, or not an ONNX model: it ends inside a field, after %d bytes", s.size)
}
