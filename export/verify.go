package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
	"github.com/wtaonnx/wtaonnx/internal/onnxpb"
)

// Method is a way to check a file.
type Method string

// The methods of [Verify], strongest first.
const (
	// OnnxGo runs the file in onnx-go, a runtime that shares no operator with ours.
	OnnxGo Method = "onnx-go"
	// Reimport reads the file back and runs it here.
	Reimport Method = "re-import"
	// StoredWeights reads the file back and compares the weights. It is for
	// imported models that cannot run here.
	StoredWeights Method = "stored weights"
)

// Check is the outcome of [Verify].
type Check struct {
	Method Method `json:"method"`
	// Difference is the largest one between the file's values and the model's.
	Difference float64 `json:"difference"`
}

// String returns the outcome as in "onnx-go, largest difference 1.9e-06".
func (c Check) String() string {
	return fmt.Sprintf("%s, largest difference %.2g", c.Method, c.Difference)
}

const (
	// verifiedSamples is not 1, at which onnx-go's operators overwrite their inputs.
	verifiedSamples = 3
	// freeSize stands in for a size that the model leaves open.
	freeSize = 64
)

// Verify checks that the file at path gives the model's results on a few random
// samples, by the strongest [Method] that the graph allows. It is an error if
// they differ by more than 1e-4, or 1e-2 where the file has 16-bit weights;
// for results beyond ±1 these are fractions of the largest.
func Verify(ctx context.Context, path string, m *graph.Model) (Check, error) {
	if err := checkWritable(m, Options{}); err != nil {
		return Check{}, err
	}
	read, err := ReadFile(path)
	if err != nil {
		return Check{}, err
	}
	return verify(ctx, path, read, m)
}

func verify(ctx context.Context, path string, read, m *graph.Model) (Check, error) {
	file, err := onnxpb.Decode(read.Source) // empty for a built model's checkpoint
	if err != nil {
		return Check{}, err
	}
	method, got, want, err := results(ctx, m, read, file)
	if err = cmp.Or(err, checkOutputs(m, read, file)); err != nil {
		return Check{}, fmt.Errorf("checking %s: %w", path, err)
	}
	if len(got) != len(want) {
		return Check{Method: method}, fmt.Errorf("%s does not match the model: %s gives %d values, not %d", path,
			method, len(got), len(want))
	}
	difference, scale := compare(got, want)
	check := Check{method, difference}
	if !(difference <= tolerance(file)*max(scale, 1)) {
		return check, fmt.Errorf("%s does not match the model: %s", path, check)
	}
	return check, nil
}

// results returns what the file gives and what the model gives.
func results(ctx context.Context, m, read *graph.Model, file *onnxpb.ModelProto) (method Method, got, want []float32,
	err error) {
	m, read = withSizes(m), withSizes(read)
	if !slices.Equal(m.Input.Shape, read.Input.Shape) {
		return "", nil, nil, fmt.Errorf("it takes %s, and the model %s", graph.FormatShape(read.Input.Shape),
			graph.FormatShape(m.Input.Shape))
	}
	network, err := builder.Compile(m, builder.RunOptions{})
	if err != nil && m.Source != nil {
		return StoredWeights, weights(read), weights(m), nil
	}
	if err != nil {
		return "", nil, nil, err
	}
	samples := randomSamples(m, verifiedSamples)
	if want, err = network.Run(ctx, samples); err != nil {
		return "", nil, nil, err
	}
	if slices.ContainsFunc(want, notFinite) {
		return "", nil, nil, errors.New("the model's own results are not finite")
	}
	if onnxGoCanRun(read, file) {
		// What onnx-go refuses outright is left to the next method.
		if got, err = runOnnxGo(read, samples); err == nil {
			if file.Graph.Output[0].GetName() != read.Output {
				toProbabilities(want, len(want)/verifiedSamples)
			}
			return OnnxGo, got, want, ctx.Err()
		}
	}
	got, err = run(ctx, read, samples)
	return Reimport, got, want, err
}

// withSizes returns a view of m in which no size of the input is open.
func withSizes(m *graph.Model) *graph.Model {
	view := *m
	view.Input.Shape = nil
	for _, size := range m.Input.Shape {
		view.Input.Shape = append(view.Input.Shape, cmp.Or(size, freeSize))
	}
	return &view
}

func randomSamples(m *graph.Model, count int) []float32 {
	random := rand.New(rand.NewPCG(1, 1))
	samples := make([]float32, count*graph.Size(m.Input.Shape))
	for i := range samples {
		samples[i] = random.Float32()
	}
	return samples
}

func run(ctx context.Context, m *graph.Model, samples []float32) ([]float32, error) {
	network, err := builder.Compile(m, builder.RunOptions{})
	if err != nil {
		return nil, err
	}
	return network.Run(ctx, samples)
}

// weights returns all that training can change, in the order of the nodes.
func weights(m *graph.Model) []float32 {
	var values []float32
	for _, name := range tensorsInUse(m) {
		if t := m.Tensors[name]; t.Role != graph.Constant {
			values = append(values, t.Floats...)
		}
	}
	return values
}

func toProbabilities(logits []float32, classes int) {
	for row := range slices.Chunk(logits, classes) {
		linalg.Softmax(row)
	}
}

func tolerance(file *onnxpb.ModelProto) float64 {
	isHalf := func(t *onnxpb.TensorProto) bool { return t.Type().IsFloat() && t.Type().Width() == 2 }
	holdsHalf := func(n *onnxpb.NodeProto) bool { return len(n.Attribute) > 0 && isHalf(n.Attribute[0].T) }
	if g := file.GetGraph(); slices.ContainsFunc(g.GetInitializer(), isHalf) ||
		slices.ContainsFunc(g.GetNode(), holdsHalf) {
		return 1e-2
	}
	return 1e-4
}

// compare returns the largest difference between two results, and the largest
// magnitude in the second. The difference is infinite if their lengths differ,
// and NaN if either holds one.
func compare(got, want []float32) (difference, scale float64) {
	if len(got) != len(want) {
		return math.Inf(1), 0
	}
	for i := range want {
		difference = max(difference, math.Abs(float64(got[i])-float64(want[i])))
		scale = max(scale, math.Abs(float64(want[i])))
	}
	return difference, scale
}

// checkOutputs plans all the file's outputs, as running it here needs only one.
// Whatever worked in the model's source must work, and have the shape declared.
func checkOutputs(m, read *graph.Model, file *onnxpb.ModelProto) error {
	if m.Source == nil {
		return nil
	}
	source, err := Unmarshal(m.Source)
	if err != nil {
		return err
	}
	source.Input = read.Input
	before, after := builder.Examine(withSizes(source)), builder.Examine(withSizes(read))
	for _, n := range read.Nodes {
		if before.Shapes[n.Output()] != nil && after.Shapes[n.Output()] == nil {
			return fmt.Errorf("it no longer runs: %w", after.Obstacles(n.Output())[0])
		}
	}
	for _, out := range file.GetGraph().GetOutput() {
		name, declared := out.GetName(), declaredShape(out)
		shape := after.Shapes[name]
		for i := 1; i < min(len(shape), len(declared)) && !slices.Equal(shape, before.Shapes[name]); i++ {
			if declared[i] != 0 && declared[i] != shape[i] {
				return fmt.Errorf("its output %q has the shape %s, but declares %s", name, graph.FormatShape(shape),
					graph.FormatShape(declared))
			}
		}
	}
	return nil
}
