package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func pretrainCommand(c *console) *cobra.Command {
	var opts experiment.PretrainOptions
	command := &cobra.Command{
		Use:   "pretrain IN.onnx OUT.onnx --data D",
		Short: "Give anyone's ONNX network filters learned from unlabelled images",
		Example: `  wtaonnx pretrain model.onnx pretrained.onnx --data photos
  wtaonnx pretrain model.onnx pretrained.onnx --data photos --bare
  wtaonnx pretrain model.onnx pretrained.onnx --data photos --layers 1,2 --scale 255 --bgr`,
		Long: "The first convolution is pretrained by default, and IN is never changed.\n" +
			"A trained classifier's later layers are refitted to the new filters, without labels.",
		Args: arguments("IN.onnx", "OUT.onnx"),
		RunE: func(command *cobra.Command, args []string) error {
			opts.Observer, opts.Group = c.observer(), c.group
			r, err := experiment.Pretrain(command.Context(), args[0], args[1], opts)
			if err != nil {
				return err
			}
			c.result(r, func(w io.Writer) { printPretrained(w, r) })
			if r.BeforeRefit != nil && r.OneClass {
				c.say("The original's largest output is the same for all these samples. If it is a classifier, are " +
					"the data and the input scale right for it?")
			}
			c.say("Wrote %s, checked by %v.", r.File, r.Check)
			switch {
			case !r.NeedsFinetuning:
				c.next("eval", r.File, "--data", "LABELLED")
			case r.Likeness != nil && r.Agreement != nil:
				c.next("train", "--from", r.File, "--data", "LABELLED")
			default:
				c.say("Next: fine-tune %s where it came from.", r.File)
			}
			return nil
		},
	}
	dataFlag(command, &opts.Data, "")
	labelledFlags(command, &opts.Reading)
	pixelFlags(command, &opts.Pixels)
	ruleFlags(command, &opts.Rule, &opts.Layers, positive(&opts.PretrainSteps), &opts.PretrainRate)
	f := command.Flags()
	f.BoolVar(&opts.KeepPredictions, "keep-predictions", false, "refit the later layers even if they look untrained")
	f.BoolVar(&opts.Bare, "bare", false, "only replace the filters, and refit nothing")
	forceFlag(command, &opts.Force)
	f.Var(positive(&opts.Steps), "steps", "refit for N steps")
	f.Var(positive(&opts.Batch), "batch", "take N samples in a step of refitting")
	f.Var(positive(&opts.Rate), "rate", "the highest learning rate of refitting")
	seedFlag(command, &opts.Seed)
	threadsFlag(command, &opts.Threads)
	return command
}

func printPretrained(w io.Writer, r *experiment.Pretrained) {
	printLayers(w, r.Layers)
	fmt.Fprintf(w, "time\t%.1f s pretraining on %d samples, %.1f s refitting\n", r.PretrainSeconds, r.Samples,
		r.FinetuneSeconds)
	if r.NeedsFinetuning {
		defer fmt.Fprintln(w, "state\tneeds fine-tuning: its later layers do not fit the new filters")
	}
	if r.Likeness == nil {
		fmt.Fprintf(w, "agreement\tunknown, as the whole model does not run here: %s\n", printable(r.Obstacle))
		return
	}
	fmt.Fprintf(w, "outputs\tkeep %.0f%% of the original's variance, on %d samples\n", 100*r.Explained, r.Compared)
	switch {
	case r.Agreement == nil || r.OneClass:
	case r.BeforeRefit == nil:
		fmt.Fprintf(w, "agreement\t%.0f%% get the original's class\n", 100**r.Agreement)
	default:
		fmt.Fprintf(w, "agreement\t%.1f%% get the original's class (%.0f%% before refitting)\n", 100**r.Agreement,
			100**r.BeforeRefit.Agreement)
	}
}
