package graph

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// PrototypesKey is the metadata that holds a model's [Prototypes].
const PrototypesKey = "wtaonnx.prototypes"

// Prototypes say what the samples that a classifier knows look like. A sample's novelty is its
// least distance from a prototype, in that prototype's radii. Above 1, the sample is unknown.
type Prototypes struct {
	// Layer names the node whose input gives the features, and Head the one whose input is the embedding.
	Layer string `json:"layer"`
	Head  string `json:"head"`
	// Distances are between features × Scale + Shift.
	Scale Packed `json:"scale"`
	Shift Packed `json:"shift"`
	// Levels has a row for each of Radii. A level, as an int8, counts Steps.
	Levels []byte    `json:"levels"`
	Step   float32   `json:"step"`
	Radii  []float32 `json:"radii"`
}

// sealed ties prototypes to the weights that they were measured with. Trainers, ours and
// others, copy metadata without knowing it, so nothing relies on their removing it.
type sealed struct {
	Prototypes
	Weights string `json:"weights"`
}

// SetPrototypes stores prototypes, which hold for as long as the weights stay as they are now.
func (m *Model) SetPrototypes(p *Prototypes) error {
	return m.SetMetadata(PrototypesKey, sealed{*p, m.fingerprint()})
}

// Prototypes returns nil if the model has none, or has changed since it got them.
func (m *Model) Prototypes() (*Prototypes, error) {
	if m.Metadata[PrototypesKey] == "" {
		return nil, nil
	}
	var s sealed
	err := json.Unmarshal([]byte(m.Metadata[PrototypesKey]), &s)
	if err == nil && (len(s.Levels) == 0 || len(s.Levels) != len(s.Radii)*len(s.Scale) ||
		len(s.Shift) != len(s.Scale) || slices.Min(s.Radii) <= 0) {
		err = errors.New("its sizes do not agree")
	}
	if err != nil {
		return nil, fmt.Errorf("the model's metadata %q is damaged: %w", PrototypesKey, err)
	}
	if s.Weights != m.fingerprint() || m.named(s.Layer) == nil || m.named(s.Head) == nil {
		return nil, nil
	}
	return &s.Prototypes, nil
}

func (m *Model) named(name string) *Node {
	if i := slices.IndexFunc(m.Nodes, func(n *Node) bool { return n.Name == name }); i >= 0 {
		return m.Nodes[i]
	}
	return nil
}

// fingerprint hashes the tensors that lead to the output, whatever their names and order.
func (m *Model) fingerprint() string {
	const start, prime = 14695981039346656037, 1099511628211 // FNV's
	var sum uint64
	for _, n := range m.Ancestors(m.Output) {
		for _, name := range n.Inputs {
			if t := m.Tensors[name]; t != nil {
				hash := uint64(start)
				for _, v := range t.Floats {
					hash = (hash ^ uint64(math.Float32bits(v))) * prime
				}
				for _, v := range t.Ints {
					hash = (hash ^ uint64(v)) * prime
				}
				sum += hash
			}
		}
	}
	return strconv.FormatUint(sum, 16)
}

// Packed is numbers whose text is their little-endian bytes in base64.
type Packed []float32

// MarshalText implements [encoding.TextMarshaler].
func (p Packed) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, []float32(p))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Packed) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if *p = make(Packed, len(raw)/4); err == nil {
		_, err = binary.Decode(raw, binary.LittleEndian, []float32(*p))
	}
	return err
}
