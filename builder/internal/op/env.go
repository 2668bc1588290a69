package op

import (
	"sync"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
)

// Env is what the kernels of one compiled program share.
type Env struct {
	Opset    int
	Training bool
	// Measuring makes normalisations replace their running statistics by the batch's.
	Measuring bool
	// Batch is the number of samples, and Written the number that the graph is written for.
	Batch, Written int
	// Seed and Step decide every random choice, so that a step can be repeated.
	Seed, Step uint64
	// The samples are those from First on of a Whole batch, which Group shares.
	Group        cluster.Group
	First, Whole int
	// Cache may be nil.
	Cache *Cache

	pool    *parallel.Pool
	scratch []scratch
	// Gradients summed per thread. Kernels run in turn, so one of each will do.
	weightSums, channelSums partials
	// So will one of what a convolution makes and uses up in a single pass.
	packed                 []kernel.Panels
	plainFilters           kernel.Panels
	maskedGrad, spreadGrad []float32
}

// scratch is one thread's working memory. Kernels share it to keep it in cache.
type scratch struct {
	band, result, gradBand, tiles, products, bias []float32
	tags                                          []int32
	panels                                        kernel.Panels
	sparse                                        kernel.Sparse
}

// NewEnv returns an environment for inference on the threads of pool.
func NewEnv(pool *parallel.Pool, opset int) *Env {
	threads := pool.Threads()
	return &Env{Opset: opset, pool: pool, scratch: make([]scratch, threads),
		weightSums: make(partials, threads), channelSums: make(partials, threads)}
}

// Cache holds what the programs for one output of a model have in common,
// whatever their batch sizes: weights in the order in which kernels read them.
// It is safe for concurrent use, and its zero value is empty.
type Cache struct{ entries sync.Map }

// Cached returns the value for a key, which compute makes the first time.
// A nil cache keeps nothing.
func Cached[T any](c *Cache, key any, compute func() T) T {
	if c == nil {
		return compute()
	}
	entry, _ := c.entries.LoadOrStore(key, sync.OnceValue(compute))
	return entry.(func() T)()
}
