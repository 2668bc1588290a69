package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

// streamed returns a folder of 200 images, and options whose budget they exceed.
func streamed(t *testing.T) (string, Options) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("c%d/%03d.png", i/100, i))
	}
	return tree(names...).Write(t), Options{Memory: 2000, CacheDir: t.TempDir()}
}

// entries describes the files in the cache.
func entries(t *testing.T, opts Options) map[string]os.FileInfo {
	names, _ := filepath.Glob(filepath.Join(opts.CacheDir, "decoded", "*"))
	infos := map[string]os.FileInfo{}
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil {
			t.Fatal(err)
		}
		infos[name] = info
	}
	return infos
}

// written opens the data, and counts the blocks that this wrote.
func written(t *testing.T, dir string, opts Options) (_ *Data, blocks int) {
	before := entries(t, opts)
	data := mustOpen(t, dir, opts)
	for name, info := range entries(t, opts) {
		if !os.SameFile(info, before[name]) {
			blocks++
		}
	}
	return data, blocks
}

func TestStreamingGivesWhatMemoryGives(t *testing.T) {
	dir, opts := streamed(t)
	want := summary(t, mustOpen(t, dir, Options{}))
	for pass := range 2 {
		data, blocks := written(t, dir, opts)
		if (blocks > 0) != (pass == 0) || summary(t, data) != want {
			t.Errorf("pass %d wrote %d blocks and gave %s", pass, blocks, summary(t, data))
		}
		for _, s := range data.Train.samples {
			if s.source.(*block).data != nil {
				t.Fatal("a sample is held in memory")
			}
		}
	}
}

func TestCacheNoticesChanges(t *testing.T) {
	dir, opts := streamed(t)
	mustOpen(t, dir, opts)
	// Another picture takes the same size and time of modification.
	changed := filepath.Join(dir, "c0", "050.png")
	info, _ := os.Stat(changed)
	time.Sleep(20 * time.Millisecond) // past the tick of the file system's clock
	fixture.Files{"c0/050.png": fixture.Grey(4, 4, 250), "c1/150b.png": fixture.Grey(4, 4, 251)}.WriteIn(t, dir)
	if runtime.GOOS != "windows" { // which has no time of change in a listing
		if err := os.Chtimes(changed, info.ModTime(), info.ModTime()); err != nil {
			t.Fatal(err)
		}
	}
	data, _ := written(t, dir, opts)
	wantParts(t, summary(t, data), " 50=c0 250=c0 52=c0 ", " 151=c1 251=c1 152=c1 ")
	with(fixture.Files{}, "l.csv", "file,label\n000.png,x\n").WriteIn(t, dir)
	if data, blocks := written(t, dir, opts); blocks > 0 || data.Train.Len() != 1 {
		t.Errorf("new labels wrote %d blocks, and %d images have one", blocks, data.Train.Len())
	}
	opts.Size = 5
	if got := values(t, mustOpen(t, dir, opts).Train); !slices.Equal(got, slices.Repeat([]float32{1.0 / 255}, 25)) {
		t.Errorf("another size gives %v", got)
	}
}

func TestCacheSurvivesInterruptionAndDamage(t *testing.T) {
	dir, opts := streamed(t)
	ctx, cancel := context.WithCancel(t.Context())
	interrupted := opts
	interrupted.Progress = func(_ string, done, _ int) {
		if done > 100 {
			cancel()
		}
	}
	if _, err := Open(ctx, dir, interrupted); err == nil {
		t.Fatal("not interrupted")
	}
	finished := slices.Collect(maps.Keys(entries(t, opts)))
	abandoned, old := finished[1]+"123", time.Now().Add(-2*time.Hour)
	if err := errors.Join(os.Truncate(finished[0], 3), os.WriteFile(abandoned, []byte("half"), 0o644),
		os.Chtimes(abandoned, old, old)); err != nil {
		t.Fatal(err)
	}
	data, blocks := written(t, dir, opts)
	if summary(t, data) != summary(t, mustOpen(t, dir, Options{})) {
		t.Errorf("got %s", summary(t, data))
	}
	if after := entries(t, opts); after[abandoned] != nil || len(after)-blocks != len(finished)-1 {
		t.Errorf("%d of %d finished blocks were kept; the temporary file is %v", len(after)-blocks, len(finished),
			after[abandoned])
	}
}

func TestCacheLimit(t *testing.T) {
	dir, opts := streamed(t)
	opts.CacheLimit = 9000
	for _, opts.Size = range []int{4, 5, 6} {
		data := mustOpen(t, dir, opts)
		var total int64
		for _, info := range entries(t, opts) {
			total += info.Size()
		}
		if total > opts.CacheLimit || len(values(t, data.Train)) != 200*opts.Size*opts.Size {
			t.Errorf("the cache holds %d bytes", total)
		}
		data.Close()
	}
	opts.Size = 7
	_, err := Open(t.Context(), dir, opts)
	wantError(t, err, "WTAONNX_CACHE_LIMIT")
}

func TestUnusableCache(t *testing.T) {
	big := append(fixture.Grey(4, 4, 1), make([]byte, smallData)...)
	dir := fixture.Files{"a.png": big}.Write(t)
	opts := Options{CacheDir: filepath.Join(dir, "a.png")}
	wantParts(t, strings.Join(mustOpen(t, dir, opts).Notes, ""), "not cached")
	opts.Memory = 1
	_, err := Open(t.Context(), dir, opts)
	wantError(t, err, "memory budget", "cannot be cached")
}

func TestLimitReadsOnlyASeededSample(t *testing.T) {
	dir, _ := streamed(t)
	read := 0
	opts := Options{Limit: 20, Progress: func(_ string, done, _ int) { read = done }}
	first, again := summary(t, mustOpen(t, dir, opts)), summary(t, mustOpen(t, dir, opts))
	opts.Seed = 1
	if other := summary(t, mustOpen(t, dir, opts)); read != 20 || first != again || first == other {
		t.Errorf("read %d images: %s, then %s, and with another seed %s", read, first, again, other)
	}
}

func BenchmarkRead(b *testing.B) {
	const n = 20000
	dir := fixture.Files{"x.npy": fixture.NPY("|u1", make([]byte, n*3072), n, 32, 32, 3)}.Write(b)
	for name, memory := range map[string]int64{"memory": 0, "disk": 32 << 20} {
		b.Run(name, func(b *testing.B) {
			set, dst := mustOpen(b, dir, Options{Memory: memory}).Unlabeled, make([]float32, 3072)
			for i := 0; b.Loop(); i += 7919 {
				if err := set.Read(i%n, dst); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
