package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sound"
)

const (
	defaultMemory     = 512 << 20
	defaultCacheLimit = 50 << 30
	maxSize           = 8192
	// maxSampleSize bounds the values in one sample.
	maxSampleSize = 3 * maxSize * maxSize
)

// Options says how data is read. The zero value works.
type Options struct {
	// Size resizes images to Size×Size. By default small images of one size
	// keep it, and others become squares of at most 64 pixels a side.
	Size int
	// Shape fits the samples to a model's input: channels, height, width; or
	// channels, length. It overrides Size.
	Shape []int
	// Crop keeps an image's centre where its proportions differ from Shape's,
	// instead of stretching it.
	Crop bool
	// Signal takes arrays, and images of more than 8 bits, in their own units, even
	// where they look like pixels. Set it with Shape for a model that was trained on signals.
	Signal bool
	// FirstDecoders reads only the images that the first release read, and to the
	// same values. The fingerprints in its runs and models are of those.
	FirstDecoders bool
	// Rate is the samples a second that sounds are converted to. By default the
	// data decides it, and also their length, unless Shape is given.
	Rate int
	// Layout names the axes of arrays whose shape leaves doubt: NHWC, NCHW,
	// NHW, NCL or NLC.
	Layout string

	// Classes are a model's classes. Labels are matched to them by name.
	Classes []string
	// Table is the path of a table of labels, which may lie anywhere. Tables
	// among the data are then passed over.
	Table string
	// LabelColumn is the heading or the number of a table's column of labels. Without
	// a table or class folders, a number is that of a field in the files' names.
	LabelColumn string
	// IgnoreNames keeps classes from being guessed from names such as cat.9.jpg.
	IgnoreNames bool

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

// resolve checks the options and fills in the defaults.
func (o *Options) resolve() error {
	o.Layout = strings.ToUpper(o.Layout)
	values := 1.0
	for _, n := range o.Shape {
		values *= float64(max(n, 0))
	}
	switch {
	case o.Size < 0 || o.Size > maxSize:
		return fmt.Errorf("the size must lie between 1 and %d, not %d", maxSize, o.Size)
	case len(o.Shape) == 1 || len(o.Shape) > 3 || values == 0 || values > maxSampleSize:
		return fmt.Errorf("samples cannot have the shape %v", o.Shape)
	case o.Rate != 0 && (o.Rate < sound.MinRate || o.Rate > sound.MaxRate):
		return fmt.Errorf("the rate must lie between %d and %d, not %d", sound.MinRate, sound.MaxRate, o.Rate)
	case o.Layout != "" && !slices.Contains(layouts, o.Layout):
		return fmt.Errorf("the layout must be one of %s, not %q", strings.Join(layouts, ", "), o.Layout)
	case o.Limit < 0 || o.Memory < 0 || o.CacheLimit < 0:
		return errors.New("a limit on samples, memory or the cache cannot be negative")
	}
	if o.Progress == nil {
		o.Progress = func(string, int, int) {}
	}
	o.CacheDir = cmp.Or(o.CacheDir, os.Getenv("WTAONNX_CACHE"))
	if dir, err := os.UserCacheDir(); err == nil && o.CacheDir == "" {
		o.CacheDir = filepath.Join(dir, "wtaonnx")
	}
	return errors.Join(
		defaultBytes(&o.Memory, "WTAONNX_MEMORY", defaultMemory),
		defaultBytes(&o.CacheLimit, "WTAONNX_CACHE_LIMIT", defaultCacheLimit))
}

func defaultBytes(option *int64, variable string, otherwise int64) error {
	if text := os.Getenv(variable); text != "" && *option == 0 {
		bytes, err := humanize.ParseBytes(text)
		if err != nil || bytes == 0 || bytes > math.MaxInt64 {
			return fmt.Errorf("%s is %q, not a size such as 2GB", variable, text)
		}
		*option = int64(bytes)
	}
	*option = cmp.Or(*option, otherwise)
	return nil
}

// cacheFolder returns a folder within the cache.
func (o *Options) cacheFolder(elem ...string) (string, error) {
	if o.CacheDir == "" {
		return "", errors.New("this user has no cache folder: set WTAONNX_CACHE")
	}
	return filepath.Join(o.CacheDir, filepath.Join(elem...)), nil
}
