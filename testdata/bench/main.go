// Command bench times wtaonnx and its peers in turn, and prints a table.
//
//	go run ./testdata/bench -python .env/bin/python -mnist DIR -tiles DIR [-rows REGEXP]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

var (
	python  = flag.String("python", os.Getenv("WTAONNX_PYTHON"), "Python with the packages of .ci/environment.yml")
	mnist   = flag.String("mnist", "", "folder of MNIST's IDX files")
	tiles   = flag.String("tiles", "", "ten class folders of 64×64 JPEG files, such as EuroSAT's")
	choice  = flag.String("rows", "^(train|wta)/paper", "regular expression that chooses the rows; . is all")
	threads = flag.Int("threads", runtime.GOMAXPROCS(0), "threads on each side")
	rounds  = flag.Int("rounds", 3, "most turns that each side takes")
	budget  = flag.Duration("budget", 6*time.Second, "time after which a row starts no further round")
	turn    = flag.Duration("turn", 200*time.Millisecond, "length of a turn")
	cpuTime = flag.Bool("cpu", false, "count CPU time, not the wall's: with -threads 1, it suits a busy machine")
	seed    = flag.Uint64("seed", 1, "seed of the drawn networks")
	compile = flag.Bool("compile", false, "also try torch.compile, which takes minutes and needs a C++ compiler")
	avx2    = flag.Bool("avx2", false, "hold both sides to AVX2")
)

// A contender does some work for a turn.
type contender func() (measure, error)

// measure is the median time of one unit of work, and the peak memory of one that is a whole process.
type measure struct {
	Seconds, Megabytes float64
	// Parts has the seconds of its stages, if it has any.
	Parts []float64
}

// A row is one piece of work. Its setup returns us, and the peer's forms by name.
type row struct {
	name  string
	setup setup
}

type setup func(b *bench) (ours contender, peers map[string]contender, err error)

// bench is what the rows share.
type bench struct {
	ctx    context.Context
	peer   *peer
	dir    string
	digits *dataset.Set
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	work := run
	if os.Getenv(meterVariable) != "" {
		work = func() error { return meter(flag.Args()) }
	}
	if err := work(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	chosen, err := regexp.Compile(*choice)
	if err != nil {
		return err
	}
	if *python == "" || *mnist == "" {
		return errors.New("give -python and -mnist")
	}
	for _, path := range []*string{mnist, tiles} {
		if *path != "" { // jobs run in folders of their own
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	if *avx2 {
		if err := holdToAVX2(); err != nil {
			return err
		}
	}
	b := &bench{ctx: context.Background()}
	data, err := dataset.Open(b.ctx, *mnist, dataset.Options{})
	if err != nil {
		return err
	}
	b.digits = data.Train
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.peer, err = startPeer(b.dir); err != nil {
		return err
	}
	defer b.peer.stop()

	fmt.Printf("%s, %d threads, %s kernels, %s time\n\n", processor(), *threads, builder.KernelTier(),
		map[bool]string{false: "wall", true: "CPU"}[*cpuTime])
	fmt.Println("| work | ours, ms | best float32 peer, ms | ratio | others, with our ratio to each |")
	fmt.Println("|---|---|---|---|---|")
	for _, r := range rows() {
		if chosen.MatchString(r.name) {
			if err := b.compare(r); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

func (b *bench) compare(r row) error {
	ours, contenders, err := r.setup(b)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(contenders))
	contenders["ours"] = ours
	times, memory := map[string][]float64{}, map[string]float64{}
	parts := map[string][]float64{}
	for round, start := 0, time.Now(); round < *rounds && time.Since(start) < *budget; round++ {
		for _, name := range append([]string{"ours"}, names...) {
			if *threads > 1 {
				time.Sleep(250 * time.Millisecond) // lets the other side's threads stop spinning
			}
			m, err := contenders[name]()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			times[name], memory[name] = append(times[name], m.Seconds), max(memory[name], m.Megabytes)
			parts[name] = m.Parts
		}
	}
	ratio := func(name string) float64 { return median(times[name]) / median(times["ours"]) }
	best, others := "", []string{}
	for _, name := range names {
		if !strings.HasSuffix(name, "bfloat16") && (best == "" || ratio(name) < ratio(best)) {
			best = name
		}
	}
	for _, name := range names {
		if name != best {
			others = append(others, fmt.Sprintf("%s %.2f", name, ratio(name)))
		}
	}
	if memory["ours"] > 0 {
		others = append(others, fmt.Sprintf("peak memory %.0f MB against %.0f", memory["ours"], memory[best]))
	}
	for _, name := range append([]string{"ours"}, names...) {
		if parts[name] != nil {
			others = append(others, fmt.Sprintf("%s %.2f s", name, parts[name]))
		}
	}
	fmt.Printf("| %s | %s | %s %s | %.2f | %s |\n", r.name, spread(times["ours"]), best, spread(times[best]),
		ratio(best), strings.Join(others, ", "))
	return nil
}
