package builder

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// named holds the networks that Parse knows by name.
var named = map[string]string{
	"paper":     "conv25k5,relu,maxpool2,conv50k5,relu,maxpool2,dense100,relu",
	"broad":     "conv96k5,rectify9,conv1024k3,rectify3,bn,dropout0.1",
	"paper-100": "conv100k5,relu,maxpool2,conv50k5,relu,maxpool2,dense100,relu",
}

var (
	convWord = regexp.MustCompile(
		`^conv(\d{1,9})(?:k(\d{1,9})(?:x(\d{1,9}))?)?(?:s(\d{1,9}))?(?:p(\d{1,9})|(same))?$`)
	poolWord    = regexp.MustCompile(`^(maxpool|pool|avgpool)(\d{1,9})(?:s(\d{1,9}))?(?:p(\d{1,9})|(same))?$`)
	denseWord   = regexp.MustCompile(`^dense([1-9]\d{0,8})?$`)
	rectifyWord = regexp.MustCompile(`^rectify([1-9]\d{0,8})$`)
	dropoutWord = regexp.MustCompile(`^dropout(0?\.\d+)$`)
	plainWords  = map[string]Layer{"relu": ReLU{}, "bn": BatchNorm{}, "globalpool": GlobalPool{}, "flatten": Flatten{}}
)

// Parse reads a name (paper, paper-100 or broad), or layers separated by commas or spaces:
//
//	conv32k5    32 filters of 5×5 (3×3 without k; k3x7 is 3 high and 7 wide)
//	maxpool2    2×2 windows; avgpool2 takes means
//	rectify3    both signs of each channel, averaged in 3×3 cells: see [Rectify]
//	dense100    100 units
//	dropout0.3
//	relu, bn, globalpool, flatten
//
// Convolution and pooling may end in a stride, then a padding or "same", as in
// conv64k7s2p3. Unless the list ends in a dense layer, it gets one with a unit
// for each class.
func Parse(arch string) ([]Layer, error) {
	arch = strings.ToLower(strings.TrimSpace(arch))
	if list, ok := named[arch]; ok {
		arch = list
	}
	var layers []Layer
	for i, word := range strings.Fields(strings.ReplaceAll(arch, ",", " ")) {
		layer := parseLayer(word)
		if layer == nil {
			return nil, fmt.Errorf("layer %d, %q, is not understood: give a name (%s) or layers such as "+
				"conv32k5s1p2, maxpool2, avgpool2, globalpool, relu, rectify3, bn, dropout0.3, flatten, dense100",
				i+1, word, strings.Join(slices.Sorted(maps.Keys(named)), ", "))
		}
		layers = append(layers, layer)
	}
	if len(layers) == 0 {
		return nil, fmt.Errorf("the network %q has no layers", arch)
	}
	dropIdleBiases(layers)
	if _, ok := layers[len(layers)-1].(Dense); !ok {
		layers = append(layers, Dense{})
	}
	return layers, nil
}

// dropIdleBiases removes those that a normalisation would cancel. Their gradient
// is only rounding, which AdamW would follow at full speed.
func dropIdleBiases(layers []Layer) {
	cancelled := false
	for i, layer := range slices.Backward(layers) {
		switch layer := layer.(type) {
		case MaxPool, AveragePool:
			continue
		case Conv:
			layer.NoBias = cancelled
			layers[i] = layer
		}
		cancelled = layer == BatchNorm{}
	}
}

func parseLayer(word string) Layer {
	// A part that is left out gets the fallback; a written zero stays an error.
	number := func(digits string, fallback int) int {
		if n, err := strconv.Atoi(digits); err == nil {
			return n
		}
		return fallback
	}
	padding := func(digits, same string) int {
		if same != "" {
			return Same
		}
		return number(digits, 0)
	}
	if m := convWord.FindStringSubmatch(word); m != nil && number(m[3], 1)*number(m[4], 1) > 0 {
		return Conv{Filters: number(m[1], 0), Kernel: number(m[2], 3), KernelWidth: number(m[3], 0),
			Stride: number(m[4], 0), Padding: padding(m[5], m[6])}
	}
	if m := poolWord.FindStringSubmatch(word); m != nil && number(m[3], 1) > 0 {
		pool := MaxPool{Size: number(m[2], 0), Stride: number(m[3], 0), Padding: padding(m[4], m[5])}
		if m[1] == "avgpool" {
			return AveragePool(pool)
		}
		return pool
	}
	if m := denseWord.FindStringSubmatch(word); m != nil {
		return Dense{Units: number(m[1], 0)}
	}
	if m := rectifyWord.FindStringSubmatch(word); m != nil {
		return Rectify{Cells: number(m[1], 0)}
	}
	if m := dropoutWord.FindStringSubmatch(word); m != nil {
		ratio, _ := strconv.ParseFloat(m[1], 32) // the pattern admits only numbers
		return Dropout{Ratio: float32(ratio)}
	}
	return plainWords[word]
}

// Arch is a list of layers with the text that it was parsed from. In JSON it is that text.
type Arch struct {
	Layers []Layer
	text   string
}

func (a Arch) String() string { return a.text }

// IsZero reports whether there is no network.
func (a Arch) IsZero() bool { return a.text == "" }

// MarshalText implements encoding.TextMarshaler.
func (a Arch) MarshalText() ([]byte, error) { return []byte(a.text), nil }

// UnmarshalText reads what [Parse] does.
func (a *Arch) UnmarshalText(text []byte) (err error) {
	a.Layers, err = Parse(string(text))
	a.text = string(text)
	return err
}
