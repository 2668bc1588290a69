package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func trainCommand(c *console) *cobra.Command {
	var s experiment.Settings
	command := &cobra.Command{
		Use:   "train",
		Short: "Pretrain without labels, fine-tune, and test a classifier",
		Example: `  wtaonnx train                                  # digits, from the built-in sample
  wtaonnx train --data photos --unlabeled more   # class folders, and unlabelled images
  wtaonnx train --data mnist --labels 100        # pretend that only 100 labels exist
  wtaonnx train --from model.onnx --data photos  # start from anyone's classifier
  wtaonnx train --resume                         # go on after Ctrl-C or a crash`,
		Long: "What is not given follows from the data, and is printed at the start.\nEach run gets a new folder " +
			"under runs/.",
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			c.attach(command, &s)
			r, err := experiment.Train(command.Context(), s)
			if err != nil {
				return err
			}
			c.result(r, func(w io.Writer) { printResult(w, r) })
			c.say("Wrote %s, with its filters, curves and mistakes in %s.", r.Run,
				filepath.Join(r.Run, experiment.ReportFile))
			c.next("export", "model.onnx", "--run", r.Run)
			return nil
		},
	}
	settingsFlags(command, &s)
	return command
}

// attach lets a run speak through the console.
func (c *console) attach(command *cobra.Command, s *experiment.Settings) {
	command.Flags().Visit(func(f *pflag.Flag) { s.Explicit = append(s.Explicit, strings.ReplaceAll(f.Name, "-", "_")) })
	s.Observer, s.Group = c.observer(), c.group
	s.Observer.Plan = c.plan
	if s.Data == "" && !s.Resume {
		c.say("Using %s.", sampleCredit)
	}
}

func (c *console) plan(p experiment.Plan) {
	c.endProgress()
	_ = table(c.log, 0, func(w io.Writer) {
		fmt.Fprintf(w, "run\t%s\n", p.Dir)
		for _, fact := range p.Facts() {
			fmt.Fprintf(w, "%s\t%s\n", fact[0], fact[1])
		}
		if p.Ranks > 1 {
			fmt.Fprintf(w, "ranks\t%d, each with a share of every batch\n", p.Ranks)
		}
		fmt.Fprintf(w, "time\tabout %s (threads %d, %s kernels)\n", roughly(p.Estimate), p.Threads, p.KernelTier)
	})
}

func printResult(w io.Writer, r *experiment.Result) {
	switch {
	case r.CrossValidated && r.Samples == 0:
		fmt.Fprintln(w, "error\tno estimate, as that takes random labels that are new to the model, two in a class")
	case r.CrossValidated:
		fmt.Fprintf(w, "estimated error\t%s, by cross-validation\n", describeScore(r.Score))
	default:
		fmt.Fprintf(w, "test error\t%s\n", describeScore(r.Score))
	}
	if steps := r.Recipe.Finetune.Steps; r.BestStep != steps {
		fmt.Fprintf(w, "weights\tfrom step %d of %d, which validated clearly better than the last\n", r.BestStep, steps)
	}
	if r.Recipe.Rule != "none" {
		printLayers(w, r.Layers)
	}
	fmt.Fprintf(w, "time\t%.1f s pretraining, %.1f s fine-tuning (%s kernels)\n", r.PretrainSeconds, r.FinetuneSeconds,
		r.KernelTier)
}

func printLayers(w io.Writer, layers []wta.Report) {
	for _, l := range layers {
		fmt.Fprintf(w, "pretrained\t%s in %d competitive steps; %d of %d filters never win\n", printable(l.Layer),
			l.Steps, l.Dead, len(l.Wins))
	}
}
