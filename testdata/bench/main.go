// Command bench times wtaonnx and its peers in turn, and prints a table.
//
//	go run ./testdata/bench -python .env/bin/python -mnist DIR [-rows REGEXP]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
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
	cifar   = flag.String("cifar", "", "class folders of small JPEG files, for the row that loads them")
	choice  = flag.String("rows", "^(train|wta)/paper", "regular expression that chooses the rows; . is all")
	threads = flag.Int("threads", runtime.GOMAXPROCS(0), "threads on each side")
	rounds  = flag.Int("rounds", 5, "turns that each side takes")
	turn    = flag.Duration("turn", 500*time.Millisecond, "length of a turn")
	compile = flag.Bool("compile", false, "also try torch.compile, which takes minutes and needs a C++ compiler")
	avx2    = flag.Bool("avx2", false, "hold both sides to AVX2")
)

// A contender does some work for a turn, and returns the median seconds of one unit.
type contender func() (float64, error)

// A row is one piece of work. Its setup returns us, and the peer's forms by name.
type row struct {
	name  string
	setup func(b *bench) (ours contender, peers map[string]contender, err error)
	// flops is the dense arithmetic in one unit, 0 if not counted.
	flops float64
}

// bench is what the rows share.
type bench struct {
	ctx    context.Context
	peer   *peer
	dir    string
	digits *dataset.Set
}

func main() {
	log.SetFlags(0)
	if job := os.Getenv(childVariable); job != "" {
		child(job)
		return
	}
	flag.Parse()
	if err := run(); err != nil {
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

	peak := peakFLOPS()
	fmt.Printf("%s, %d threads, %s kernels, peak %.0f GFLOP/s\n\n", processor(), *threads, builder.KernelTier(),
		peak/1e9)
	fmt.Println("| work | ours, ms | best float32 peer, ms | ratio | dense work / peak | other peers, ms " +
		"|\n|---|---|---|---|---|---|")
	for _, r := range rows() {
		if chosen.MatchString(r.name) {
			if err := b.compare(r, peak); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	return nil
}

func (b *bench) compare(r row, peak float64) error {
	ours, contenders, err := r.setup(b)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(contenders))
	contenders["ours"] = ours
	times := map[string][]float64{}
	for range *rounds {
		for _, name := range append([]string{"ours"}, names...) {
			time.Sleep(250 * time.Millisecond) // lets the other side's threads stop spinning
			seconds, err := contenders[name]()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			times[name] = append(times[name], seconds)
		}
	}
	best, others := "", []string{}
	for _, name := range names {
		if name != "bfloat16" && (best == "" || median(times[name]) < median(times[best])) {
			best = name
		}
	}
	for _, name := range names {
		if name != best {
			others = append(others, fmt.Sprintf("%s %.4g", name, 1000*median(times[name])))
		}
	}
	share := ""
	if r.flops > 0 {
		share = fmt.Sprintf("%.0f%%", 100*r.flops/median(times["ours"])/peak)
	}
	fmt.Printf("| %s | %s | %s %s | %.2f | %s | %s |\n", r.name, spread(times["ours"]), best, spread(times[best]),
		median(times[best])/median(times["ours"]), share, strings.Join(others, ", "))
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func spread(seconds []float64) string {
	return fmt.Sprintf("%.4g (%.4g–%.4g)", 1000*median(seconds), 1000*slices.Min(seconds), 1000*slices.Max(seconds))
}

// stopwatch times the units of one turn. The first two warm up.
type stopwatch struct {
	start, last time.Time
	laps        []float64
}

// lap ends a unit, and reports whether the turn is over.
func (s *stopwatch) lap() bool {
	now := time.Now()
	if s.laps = append(s.laps, now.Sub(s.last).Seconds()); len(s.laps) <= 2 {
		s.start = now
	}
	s.last = now
	return len(s.laps) >= 5 && now.Sub(s.start) > *turn
}

func (s *stopwatch) median() float64 { return median(s.laps[2:]) }

// repeatedly makes a contender of one unit of work.
func repeatedly(unit func() error) contender {
	return func() (float64, error) {
		for s := new(stopwatch); ; {
			if err := unit(); err != nil {
				return 0, err
			}
			if s.lap() {
				return s.median(), nil
			}
		}
	}
}
