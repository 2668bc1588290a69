package dataset

// Options says how data is read. The zero value works.
type Options struct {
	// Size resizes images to Size×Size. By default small images of one size
	// keep it, and others become squares of at most 64 pixels a side.
	Size int
	// Shape fits the samples to a model's input: channels, height, width; or
	// channels, length. It overrides Size.
	Shape []int
	// Signal takes arrays in their own units, even where they look like pixels.
	// Set it with Shape for a model that was trained on signals.
	Signal bool
	// Layout names the axes of arrays whose shape leaves doubt: NHWC, NCHW,
	// NHW, NCL or NLC.
	Layout string

	// Classes are a model's classes. Labels are matched to them by name.
	Classes []string
	// LabelColumn names the column of a label table that holds the labels.
	LabelColumn string

	// PoolOnly reads only what [Data.Pool] returns, all of it as Unlabeled.
	PoolOnly bool
	// Limit reads at most this many samples of each set, chosen by Seed.
	Limit int
	Seed  uint64

	// Memory is how many bytes of samples may be held in memory; larger data is
	// read from the cache. The default is $WTAONNX_MEMORY, or 512 MiB.
	Memory int64
	// CacheDir holds downloads and decoded images. The default is
	// $WTAONNX_CACHE, or wtaonnx in the user's cache folder.
	CacheDir string
	// CacheLimit bounds the bytes of decoded and unpacked data in CacheDir.
	// The default is $WTAONNX_CACHE_LIMIT, or 50 GiB.
	CacheLimit int64

	// Progress is called as work advances, by one goroutine at a time. The stage
	// is "download", counted in bytes, or "read", counted in samples.
	Progress func(stage string, done, total int)
}
