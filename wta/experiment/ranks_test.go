package experiment

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/cluster"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
	"github.com/wtaonnx/wtaonnx/wta/internal/fixture"
)

func TestRanksMakeTheUpdatesOfOne(t *testing.T) {
	// A value within rounding of a ReLU's corner would part the runs. The plain
	// kernels round alike on every processor, so that cannot come and go.
	tiers := kernel.Tiers()
	defer tiers[len(tiers)-1].Use()()
	for name, choices := range map[string]func(c *Choices){
		"whitened": func(c *Choices) { c.Mix = new(10) },
		"paper":    func(c *Choices) { c.Rule, c.PretrainSteps, c.Optimizer = "conscience", new(10), "momentum" },
	} {
		t.Run(name, func(t *testing.T) {
			alone := small(t)
			// Self-training starts at the 25th step. Four ranks get unequal shares.
			alone.Steps, alone.Batch, alone.Rate, alone.Threads = new(30), 7, 0.003, 1
			choices(&alone.Choices)
			want := stateOf(must(Train(t.Context(), alone)).Run)
			for _, size := range []int{2, 4} {
				dir := t.TempDir()
				testenv.Ranks(size, func(rank int, r *testenv.Reducer) {
					s := alone
					s.Run, s.Group = filepath.Join(dir, strconv.Itoa(rank)),
						cluster.Group{Rank: rank, Size: size, Reducer: r}
					must(Train(t.Context(), s))
				})
				got := stateOf(filepath.Join(dir, "0"))
				for name, tensor := range want.Last.Tensors {
					if err := testenv.Close(got.Last.Tensors[name].Floats, tensor.Floats, 1e-4); err != nil {
						t.Errorf("%d ranks, %s: %v", size, name, err)
					}
				}
				if ratio := got.Metrics[29].Loss / want.Metrics[29].Loss; ratio < 0.9999 || ratio > 1.0001 ||
					len(must(os.ReadDir(dir))) != 1 {
					t.Errorf("%d ranks have %v times the loss, or more than one wrote", size, ratio)
				}
			}
		})
	}
}

func TestRanksWithOtherDataAreRefused(t *testing.T) {
	errs := make([]error, 2)
	testenv.Ranks(2, func(rank int, r *testenv.Reducer) {
		s := small(t)
		s.Samples.Train, s.Group = fixture.Strokes(300, uint64(rank), fixture.InTurn),
			cluster.Group{Rank: rank, Size: 2, Reducer: r}
		_, errs[rank] = Train(t.Context(), s)
	})
	for _, err := range errs {
		wantError(t, err, "ranks differ in their data")
	}
}

func TestAStepSendsLittleMoreThanTheGradient(t *testing.T) {
	var parameters int
	sent := func(steps int) (bytes int) {
		s := Settings{Data: "../../cmd/wtaonnx/sample", Limit: 50, Threads: 1, Run: t.TempDir(),
			Rule: noRule, Steps: &steps,
			Arch: "conv32k5,maxpool2,bn,relu,conv64k3,bn,relu", Augment: "none"}
		testenv.Ranks(2, func(rank int, r *testenv.Reducer) {
			s := s
			s.Group = cluster.Group{Rank: rank, Size: 2, Reducer: r}
			if result := must(Train(t.Context(), s)); rank == 0 {
				bytes, parameters = r.Bytes, must(Open(result.Run)).Parameters
			}
		})
		return bytes
	}
	if step, gradient := sent(2)-sent(1), 4*parameters; step < gradient || step > gradient+gradient/50 {
		t.Errorf("a step sends %d bytes for a gradient of %d", step, gradient)
	} else {
		t.Log(step, "bytes")
	}
}
