package builder

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/internal/engine"
	"github.com/wtaonnx/wtaonnx/builder/internal/op"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// RunOptions say how a model is run.
type RunOptions struct {
	// Threads is the number that concurrent calls share. The default is all cores.
	Threads int
	// Value names an inner value to compute instead of the model's output.
	// It comes with its channels last, as samples do.
	Value string
	// Batch is the most samples to run at once. The default suits the cache.
	Batch int
}

// Network is a model compiled for inference. It is safe for concurrent use,
// takes any number of samples, and does not see later changes to the model.
type Network struct {
	model       *graph.Model
	opts        RunOptions
	outputShape []int
	independent bool // each class has a sigmoid of its own
	chunk       int  // most samples run at once
	cache       op.Cache
	pool        *parallel.Pool
	// judge returns the network that classifies. It is only made if that is asked for.
	judge func() (*Network, error)

	mu   sync.Mutex
	idle map[int][]*engine.Runner // by batch size
}

// Samples is what a network runs on, such as a *dataset.Set. Being an interface,
// it keeps the readers of files out of programs that only classify.
type Samples interface {
	Len() int
	SampleShape() []int
	Read(i int, dst []float32) error
}

// Compile prepares m for inference.
func Compile(m *graph.Model, opts RunOptions) (*Network, error) {
	output := cmp.Or(opts.Value, m.Output)
	d, err := Describe(m, output)
	if err != nil {
		return nil, err
	}
	// A chunk is as large as lets each thread's activations stay in cache, or
	// larger if that is needed to repay reading the weights.
	const mostPerThread = 64
	cacheFloats, largest := min(max(8*m.ParameterCount(), 1<<20), 1<<22), 1
	for _, shape := range d.Shapes {
		largest = max(largest, graph.Size(shape))
	}
	pool := parallel.New(opts.Threads)
	chunk := cmp.Or(max(opts.Batch, 0), pool.Threads()*min(max(cacheFloats/largest, 1), mostPerThread))
	n := &Network{model: m.Clone(), opts: opts, outputShape: d.Shapes[output], chunk: chunk, pool: pool,
		independent: m.Independent(), idle: map[int][]*engine.Runner{}}
	n.judge = sync.OnceValues(n.withNovelty)
	return n, nil
}

// OutputSize returns the number of values that one sample gives.
func (n *Network) OutputSize() int { return graph.Size(n.outputShape) }

// Run returns the outputs of samples that lie end to end, each as
// dataset.Source describes: channels last, and pixels in 0..1.
func (n *Network) Run(ctx context.Context, samples []float32) ([]float32, error) {
	size := graph.Size(n.model.Input.Shape)
	if len(samples)%size != 0 {
		return nil, fmt.Errorf("%d values are not whole samples of shape %s", len(samples),
			graph.FormatShape(n.model.Input.Shape))
	}
	read := func(i int, dst []float32) error {
		copy(dst, samples[i*size:][:size])
		return nil
	}
	outputs := make([]float32, 0, len(samples)/size*n.OutputSize())
	err := n.run(ctx, len(samples)/size, read, func(chunk []float32) { outputs = append(outputs, chunk...) })
	return outputs, err
}

// RunSet returns the outputs of all the samples in a set.
func (n *Network) RunSet(ctx context.Context, set Samples) ([]float32, error) {
	outputs := make([]float32, 0, set.Len()*n.OutputSize())
	err := n.Each(ctx, set, func(chunk []float32) { outputs = append(outputs, chunk...) })
	return outputs, err
}

// Each passes visit the outputs of a set's samples, in order and several at a
// time. Visit may change them, but they last only until it returns.
func (n *Network) Each(ctx context.Context, set Samples, visit func(outputs []float32)) error {
	if set.Len() > 0 && !slices.Equal(set.SampleShape(), n.model.Input.Shape) {
		return fmt.Errorf("samples of shape %s do not fit the model's input of shape %s",
			graph.FormatShape(set.SampleShape()), graph.FormatShape(n.model.Input.Shape))
	}
	return n.run(ctx, set.Len(), set.Read, visit)
}

func (n *Network) run(ctx context.Context, count int, read func(i int, dst []float32) error,
	visit func([]float32)) error {
	size := graph.Size(n.model.Input.Shape)
	for done := 0; done < count; {
		if err := ctx.Err(); err != nil {
			return err
		}
		// Taking the rest in powers of two keeps the number of programs small.
		batch := n.chunk
		if rest := count - done; rest < batch {
			batch = 1 << (bits.Len(uint(rest)) - 1)
		}
		r, err := n.acquire(batch)
		if err != nil {
			return err
		}
		err = n.pool.Try(batch, func(_, i int) error { return read(done+i, r.Input[i*size:][:size]) })
		if err == nil {
			err = r.Run()
		}
		if err != nil {
			return err
		}
		visit(r.Output)
		done += batch
		n.release(batch, r)
	}
	return nil
}

func (n *Network) acquire(batch int) (*engine.Runner, error) {
	n.mu.Lock()
	if idle := n.idle[batch]; len(idle) > 0 {
		defer n.mu.Unlock()
		n.idle[batch] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	n.mu.Unlock()
	output, layout := n.model.Output, op.Plain
	if n.opts.Value != "" {
		output, layout = n.opts.Value, op.ChannelsLast
	}
	return engine.NewRunner(n.model, output, layout, batch, n.pool, &n.cache)
}

func (n *Network) release(batch int, r *engine.Runner) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.idle[batch] = append(n.idle[batch], r)
}
