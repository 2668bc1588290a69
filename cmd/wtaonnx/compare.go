package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func compareCommand(c *console) *cobra.Command {
	return comparing(c, experiment.Compare, &cobra.Command{
		Use:   "compare",
		Short: "Find out whether pretraining helps on your data",
		Example: `  wtaonnx compare --data photos --unlabeled more
  wtaonnx compare --data mnist --labels 100,1000 --rule whitened,softhebb --seeds 3
  wtaonnx compare --resume                       # go on after Ctrl-C or a crash`,
		Long: "Trains the same recipe with and without pretraining, over several seeds.\nIt takes the flags of " +
			"train; --rule and --labels may be lists.",
	})
}

func reproduceCommand(c *console) *cobra.Command {
	command := comparing(c, experiment.Reproduce, &cobra.Command{
		Use:     "reproduce --data D",
		Short:   "Run the four conditions of the paper (Shinozaki, 2017)",
		Example: "  wtaonnx reproduce --data mnist",
		Long: "This is compare, for the presets paper and paper-100. Five seeds take about half an hour on two " +
			"cores.",
	})
	command.MarkFlagsOneRequired("data", "resume")
	_ = command.Flags().MarkHidden("preset") // the flag exists
	return command
}

func comparing(c *console, compare func(context.Context, experiment.CompareSettings) (*experiment.Comparison, error),
	command *cobra.Command) *cobra.Command {
	var s experiment.CompareSettings
	command.Args = arguments()
	command.RunE = func(command *cobra.Command, _ []string) error {
		planned := false
		c.attach(command, &s.Settings)
		s.Observer.Plan = func(p experiment.Plan) {
			if !planned && p.Recipe.Rule != "none" {
				planned = true
				c.plan(p)
			}
		}
		r, err := compare(command.Context(), s)
		if err != nil {
			return err
		}
		c.result(r, func(w io.Writer) {
			for _, row := range r.Table() {
				fmt.Fprintln(w, strings.Join(row, "\t"))
			}
		})
		c.say("Means over %d seeds, with 95%% confidence intervals. Wrote %s.", r.Seeds, r.Run)
		c.say("Next: open %s", filepath.Join(r.Run, experiment.ReportFile))
		return nil
	}
	f := command.Flags()
	f.Var(positive(&s.Seeds), "seeds", "train each recipe with N seeds (default 5)")
	f.Var(positive(&s.Target), "target",
		"report the steps and seconds to this test error, a fraction (default: the highest that a curve ends with)")
	settingsFlags(command, &s.Settings)
	// Here these two take lists.
	var lists cobra.Command
	lists.Flags().StringSliceVar(&s.Rules, "rule", nil, "")
	lists.Flags().IntSliceVar(&s.Budgets, "labels", nil, "")
	for _, name := range []string{"rule", "labels"} {
		f.Lookup(name).Value, f.Lookup(name).DefValue = lists.Flags().Lookup(name).Value, "[]"
	}
	return command
}
