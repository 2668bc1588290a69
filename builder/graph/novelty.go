package graph

import "slices"

// NoveltyPrefix starts the name of all that [Model.AppendNovelty] adds.
const NoveltyPrefix = "wtaonnx.novelty."

// NoveltyOpset is the first in which those nodes broadcast as they need to.
const NoveltyOpset = 7

// AppendFeatures adds nodes that give a row for each sample: what the named layer receives, averaged
// over its positions if the layer is a convolution. It returns their result; the model's output stays.
func (m *Model) AppendFeatures(layer string) string {
	const float = 1 // ONNX's code for float32, which an imported file need not compute in
	defer func(output string) { m.Output = output }(m.Output)
	n := m.named(layer)
	if m.Output = n.Input(0); n.Is("Conv") {
		m.Append(NoveltyPrefix+"pool", "GlobalAveragePool", nil)
	}
	m.Append(NoveltyPrefix+"row", "Flatten", Attrs{"axis": 1})
	return m.Append(NoveltyPrefix+"features", "Cast", Attrs{"to": float}).Output()
}

// AppendNovelty adds standard operators that give each sample's embedding, and its novelty as a
// row of one. It returns their names; the model's output stays. The prototypes must be the model's.
func (m *Model) AppendNovelty(p *Prototypes) (embedding, novelty string) {
	defer func(output string) { m.Output = output }(m.Output)
	embedding = m.AppendFeatures(p.Head)
	m.Output = m.AppendFeatures(p.Layer)
	add := func(name, op string, attrs Attrs, others ...string) string {
		return m.Append(NoveltyPrefix+name, op, attrs, others...).Output()
	}
	constant := func(name string, values []float32, shape ...int) string {
		return m.AddTensor(NoveltyPrefix+name, &Tensor{Shape: shape, Floats: values})
	}
	dense := func(name string, weights, bias []float32) string {
		return add(name, "Gemm", Attrs{"transB": 1},
			constant(name+".weight", weights, len(bias), len(weights)/len(bias)),
			constant(name+".bias", bias, len(bias)))
	}

	// −|x − p|²/r² = (2p·x − |p|²)/r² − |x|²/r², whose largest is the nearest.
	size, count := len(p.Scale), len(p.Radii)
	weights, bias, factors := make([]float32, count*size), make([]float32, count), make([]float32, count)
	for i, level := range p.Levels {
		value, radius := float32(int8(level))*p.Step, p.Radii[i/size]
		weights[i], factors[i/size] = 2*value/(radius*radius), -1/(radius*radius)
		bias[i/size] += value * value * factors[i/size]
	}
	add("scaled", "Mul", nil, constant("scale", p.Scale, 1, size))
	x := add("standard", "Add", nil, constant("shift", p.Shift, 1, size))
	products := dense("products", weights, bias)
	m.Output = x
	add("squares", "Mul", nil, x)
	dense("length", slices.Repeat([]float32{1}, size), []float32{0})
	dense("lengths", factors, make([]float32, count))
	add("nearness", "Add", nil, products)
	if m.Opset < 18 {
		add("nearest", "ReduceMax", Attrs{"axes": []int{1}})
	} else {
		add("nearest", "ReduceMax", nil, m.AddTensor(NoveltyPrefix+"axes", &Tensor{Shape: []int{1}, Ints: []int64{1}}))
	}
	add("square", "Abs", nil)
	return embedding, add("score", "Sqrt", nil)
}
