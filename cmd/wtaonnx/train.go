package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/builder/graph"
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
		Long: "What is not given follows from the data, and is printed at the start.\nEach run gets a new folder under runs/.",
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			s.Observer, s.Group = c.observer(), c.group
			s.Observer.Plan = c.plan
			if s.Data == "" && !s.Resume {
				c.say("Using %s.", sampleCredit)
			}
			r, err := experiment.Train(command.Context(), s)
			if err != nil {
				return err
			}
			c.result(r, func(w io.Writer) { printResult(w, r) })
			c.say("Wrote %s, with a picture of its filters in %s.", r.Run, filepath.Join(r.Run, "filters.png"))
			c.next("export", "model.onnx", "--run", r.Run)
			return nil
		},
	}
	settingsFlags(command, &s)
	f := command.Flags()
	f.StringVar(&s.Run, "run", "", "the run's folder `DIR` (default: a new one under runs/)")
	f.BoolVar(&s.Resume, "resume", false, "continue the run (default: the newest unfinished one)")
	f.DurationVar(&s.CheckpointEvery, "checkpoint-every", 0, "the `TIME` between checkpoints (default 30s)")
	return command
}

func (c *console) plan(p experiment.Plan) {
	c.endProgress()
	r, o := p.Recipe, p.Recipe.Finetune
	_ = table(c.log, 0, func(w io.Writer) {
		fmt.Fprintf(w, "run\t%s\n", p.Dir)
		fmt.Fprintf(w, "data\t%s, %d classes; %d labels to train on, %d to validate, %d to test; %d samples to learn from without labels\n",
			graph.FormatShape(p.Shape), len(p.Classes), p.Train, p.Validation, p.Test, p.Pool)
		fmt.Fprintf(w, "network\t%s (%d parameters)\n", cmp.Or(r.Arch, "imported"), p.Parameters)
		fmt.Fprintf(w, "pretrain\t%s\n", describePretraining(r))
		if o.Steps == 0 {
			fmt.Fprintln(w, "fine-tune\tskipped")
		} else {
			fmt.Fprintf(w, "fine-tune\t%d steps of %d, %s, %s at rate %g, weight decay %g, frozen %s, augment %s\n",
				o.Steps, o.Batch, o.Optimizer, o.Schedule, o.Rate, o.WeightDecay, cmp.Or(o.Frozen, "none"), experiment.FormatAugment(o.Augment))
		}
		if o.Steps > 0 && o.SelfTraining.Batch > 0 {
			fmt.Fprintf(w, "self-train\t%d more samples in a step, augment %s\n", o.SelfTraining.Batch, experiment.FormatAugment(o.SelfTraining.Augment))
		}
		if p.Ranks > 1 {
			fmt.Fprintf(w, "ranks\t%d, each with a share of every batch\n", p.Ranks)
		}
		fmt.Fprintf(w, "time\tabout %s (threads %d, %s kernels)\n", roughly(p.Estimate), p.Threads, p.KernelTier)
	})
}

func describePretraining(r experiment.Recipe) string {
	if r.Rule == "none" {
		return "none"
	}
	text := fmt.Sprintf("rule %s, layers %s, until converged", r.Rule, r.Layers)
	if r.PretrainSteps > 0 {
		text = fmt.Sprintf("rule %s, layers %s, %d steps", r.Rule, r.Layers, r.PretrainSteps)
	}
	if r.PretrainRate > 0 {
		text += fmt.Sprintf(" at rate %g", r.PretrainRate)
	}
	if r.MixEvery > 0 {
		text += fmt.Sprintf(", and again after every %d steps of fine-tuning", r.MixEvery)
	}
	return text
}

func printResult(w io.Writer, r *experiment.Result) {
	fmt.Fprintf(w, "test error\t%s of %d samples (%s with classes weighed equally)\n", percent(r.Error), r.Samples, percent(r.BalancedError))
	if steps := r.Recipe.Finetune.Steps; r.BestStep != steps {
		fmt.Fprintf(w, "weights\tfrom step %d of %d, which validated clearly better than the last\n", r.BestStep, steps)
	}
	printLayers(w, r.Layers)
	fmt.Fprintf(w, "time\t%.1f s pretraining, %.1f s fine-tuning (%s kernels)\n", r.PretrainSeconds, r.FinetuneSeconds, r.KernelTier)
}

func printLayers(w io.Writer, layers []wta.Report) {
	for _, l := range layers {
		fmt.Fprintf(w, "pretrained\t%s in %d competitive steps; %d of %d filters never win\n", printable(l.Layer), l.Steps, l.Dead, len(l.Wins))
	}
}
