package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

// number is a flag that is handed on only if it is given.
type number[T int | float64] struct{ set func(T) error }

func (n number[T]) Set(text string) error {
	v, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !(v >= 0 && v < 1<<53):
		return errors.New("not a number from 0 up")
	case float64(T(v)) != v:
		return errors.New("not a whole number")
	}
	return n.set(T(v))
}

func (number[T]) String() string { return "" }

func (number[T]) Type() string { return "N" }

// optional is a flag for which zero is a choice.
func optional[T int | float64](value **T) pflag.Value {
	return number[T]{func(v T) error { *value = &v; return nil }}
}

// positive is a flag for which the library would take zero as the default.
func positive[T int | float64](value *T) pflag.Value {
	return number[T]{func(v T) error {
		if *value = v; v == 0 {
			return errors.New("it must be above 0")
		}
		return nil
	}}
}

// arguments checks for the named arguments, of which the last may end in "...".
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		case len(args) > len(names) && !strings.HasSuffix(strings.Join(names, ""), "..."):
			return fmt.Errorf("the argument %q is one too many", args[len(names)])
		}
		return nil
	}
}

// oneOf adds a flag that the shell can complete.
func oneOf(command *cobra.Command, value *string, name, usage string, choices ...string) {
	command.Flags().StringVar(value, name, "", usage+": "+strings.Join(choices, ", "))
	// the flag exists
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// Flags that several commands have are declared here, so that each means one thing.

func dataFlag(command *cobra.Command, data *string, fallback string) {
	command.Flags().StringVar(data, "data", "",
		"the data `D`: a folder, archive, array file or table, or mnist, fashion-mnist or cifar10"+fallback)
}

func sizeFlag(command *cobra.Command, size *int) {
	command.Flags().Var(positive(size), "size", "work on images of N×N, unless the model fixes their size")
}

func layersFlag(command *cobra.Command, layers *string) {
	command.Flags().StringVar(layers, "layers", "",
		"the `LAYERS` to pretrain: first, all, or a list of names or positions")
}

func readingFlags(command *cobra.Command, r *experiment.Reading) {
	f := command.Flags()
	sizeFlag(command, &r.Size)
	f.BoolVar(&r.Signal, "signal", false, "take arrays and deep images in their own units, not as pixels")
	oneOf(command, &r.Layout, "layout", "the `AXES` of arrays, where their shape leaves doubt", "NHWC", "NCHW", "NHW",
		"NCL", "NLC")
}

func labelledFlags(command *cobra.Command, r *experiment.Reading) {
	readingFlags(command, r)
	command.Flags().StringVar(&r.LabelColumn, "label-column", "", "the heading or number of the `COLUMN` of labels")
	command.Flags().Var(positive(&r.Limit), "limit", "read at most N samples of each split")
}

func pixelFlags(command *cobra.Command, p *experiment.Pixels) {
	f := command.Flags()
	f.Var(number[float64]{func(v float64) error {
		if p.Scale = float32(v); p.Scale == 0 {
			return errors.New("it must be above 0")
		}
		return nil
	}}, "scale", "an imported model takes pixels in 0..N")
	f.Float32SliceVar(&p.Mean, "mean", nil, "then subtract this `LIST`: one value, or one for each channel")
	f.Float32SliceVar(&p.Deviation, "deviation", nil, "then divide by this `LIST`")
	f.Lookup("mean").DefValue, f.Lookup("deviation").DefValue = "", ""
	f.BoolVar(&p.BGR, "bgr", false, "an imported model takes blue first")
}

func threadsFlag(command *cobra.Command, threads *int) {
	command.Flags().Var(positive(threads), "threads", "use N threads (default: all cores)")
}

func seedFlag(command *cobra.Command, seed *uint64) {
	command.Flags().Uint64Var(seed, "seed", 0, "the seed `S` of every random choice (default 0)")
}

func ruleFlags(command *cobra.Command, rule, layers *string, steps pflag.Value, rate *float64) {
	f := command.Flags()
	oneOf(command, rule, "rule", "the `RULE` that learns without labels", wta.RuleNames()...)
	layersFlag(command, layers)
	f.Var(steps, "pretrain-steps", "make N updates in each layer (default: until it converges)")
	f.Var(positive(rate), "pretrain-rate", "the rule's learning rate")
}

// settingsFlags adds the flags that say what a run learns from, and how.
func settingsFlags(command *cobra.Command, s *experiment.Settings) {
	f := command.Flags()
	dataFlag(command, &s.Data, " (default: a sample of MNIST)")
	f.StringVar(&s.Unlabeled, "unlabeled", "", "more data `D` to learn from without labels")
	f.Var(positive(&s.Labels), "labels", "keep N labels, balanced by class, and treat the other samples as unlabelled")
	labelledFlags(command, &s.Reading)

	oneOf(command, &s.Preset, "preset", "start from a named `RECIPE`, which other flags override", "paper", "paper-100")
	f.StringVar(&s.Arch, "arch", "", "the `NETWORK`: a name, or layers such as conv32k5,relu,maxpool2,dense100,relu")
	f.StringVar(&s.From, "from", "", "start from this ONNX classifier or run folder, `MODEL`")
	pixelFlags(command, &s.Pixels)
	classesFlag(command, &s.Classes)

	ruleFlags(command, &s.Rule, &s.Layers, optional(&s.PretrainSteps), &s.PretrainRate)
	f.Var(optional(&s.Mix), "mix", "make a competitive update after every N steps of fine-tuning; 0 for none")
	f.Var(optional(&s.Steps), "steps", "fine-tune for N steps; 0 skips fine-tuning")
	f.DurationVar(&s.Time, "time", 0, "fine-tune until learning has taken about this `TIME`, such as 20s or 10m")
	f.Var(positive(&s.Batch), "batch", "take N labelled samples in a step")
	f.Var(optional(&s.SelfTraining), "self-training",
		"add N unlabelled samples to a step, with the model's own labels; 0 for none")
	oneOf(command, &s.Optimizer, "optimizer", "the optimizer's `NAME`", "muon", "adamw", "sgd", "momentum")
	oneOf(command, &s.Schedule, "schedule", "the `NAME` of the rate's schedule", "one-cycle", "constant")
	f.Var(positive(&s.Rate), "rate", "the highest learning rate of fine-tuning")
	f.Var(optional(&s.WeightDecay), "weight-decay", "shrink the weights by N times the rate in each step")
	f.Var(optional(&s.Smoothing), "smoothing", "spread this share of each label over all classes")
	f.StringVar(&s.Freeze, "freeze", "", "the `LAYERS` that fine-tuning leaves alone; all trains only the head")
	f.StringVar(&s.Augment, "augment", "",
		"random changes to samples: none, default, or a `LIST` such as shift=0.1,rotate=10")
	f.BoolVar(&s.Flip, "flip", false, "also mirror samples left to right")
	f.Var(optional(&s.Validation), "validation",
		"choose the best weights on this share of the labels; 0 takes the last")
	f.Var(positive(&s.Curve), "curve",
		"record the test error N times along the way, which changes nothing in the model")
	seedFlag(command, &s.Seed)
	threadsFlag(command, &s.Threads)
	f.StringVar(&s.Run, "run", "", "the run's folder `DIR` (default: a new one under runs/)")
	f.BoolVar(&s.Resume, "resume", false, "continue the run (default: the newest unfinished one)")
	f.DurationVar(&s.CheckpointEvery, "checkpoint-every", 0, "the `TIME` between checkpoints (default 30s)")
	s.FS = sample()
}

func classesFlag(command *cobra.Command, classes *[]string) {
	command.Flags().StringSliceVar(classes, "classes", nil,
		"the `NAMES` of an imported model's outputs, in order, or a file that lists them")
}

func forceFlag(command *cobra.Command, force *bool) {
	command.Flags().BoolVar(force, "force", false, "replace a file that wtaonnx did not write")
}
