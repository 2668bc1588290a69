package onnxpb

import (
	"bytes"
	"slices"
	"testing"
)

func tensorOf(elements TensorProto_DataType, n int64, raw ...byte) *TensorProto {
	return &TensorProto{DataType: new(int32(elements)), Dims: []int64{n}, RawData: raw}
}

func TestFloatEncodings(t *testing.T) {
	values := []float32{1, -2.5}
	for elements, raw := range map[TensorProto_DataType][]byte{
		TensorProto_FLOAT:    {0, 0, 0x80, 0x3f, 0, 0, 0x20, 0xc0},
		TensorProto_DOUBLE:   {0, 0, 0, 0, 0, 0, 0xf0, 0x3f, 0, 0, 0, 0, 0, 0, 0x04, 0xc0},
		TensorProto_FLOAT16:  {0, 0x3c, 0, 0xc1},
		TensorProto_BFLOAT16: {0x80, 0x3f, 0x20, 0xc0},
	} {
		if got, err := tensorOf(elements, 2, raw...).Floats(); err != nil || !slices.Equal(got, values) {
			t.Errorf("%s reads as %v, %v", elements, got, err)
		}
		written := tensorOf(elements, 2)
		if err := written.SetFloats(values); err != nil || !bytes.Equal(written.RawData, raw) {
			t.Errorf("%s is written as %x, %v", elements, written.RawData, err)
		}
		if _, err := tensorOf(elements, 2, append(raw, 0)...).Floats(); err == nil {
			t.Errorf("%s: a stray byte is accepted", elements)
		}
	}
}

func TestBfloat16RoundsToNearestEven(t *testing.T) {
	const step = 1.0 / 128
	p := tensorOf(TensorProto_BFLOAT16, 3)
	if err := p.SetFloats([]float32{1 + 0.5*step, 1 + 0.6*step, 1 + 1.5*step}); err != nil {
		t.Fatal(err)
	}
	if got, _ := p.Floats(); !slices.Equal(got, []float32{1, 1 + step, 1 + 2*step}) {
		t.Errorf("got %v", got)
	}
}

func TestIntegersKeepTheirSign(t *testing.T) {
	for elements, want := range map[TensorProto_DataType]int64{
		TensorProto_INT8: -1, TensorProto_INT16: -1, TensorProto_INT32: -1, TensorProto_INT64: -1,
		TensorProto_UINT8: 1<<8 - 1, TensorProto_UINT16: 1<<16 - 1, TensorProto_UINT32: 1<<32 - 1,
	} {
		got, err := tensorOf(elements, 1, bytes.Repeat([]byte{0xff}, elements.Width())...).Ints()
		if err != nil || got[0] != want {
			t.Errorf("%s reads as %v, %v", elements, got, err)
		}
	}
}
