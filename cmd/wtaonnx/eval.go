package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func evalCommand(c *console) *cobra.Command {
	opts := experiment.EvalOptions{FS: sample()}
	command := &cobra.Command{
		Use:   "eval MODEL",
		Short: "Measure a classifier's error, overall and by class, and name the wrong files",
		Example: `  wtaonnx eval model.onnx --data photos
  wtaonnx eval runs/train-001                    # on the run's own test set`,
		Long: "MODEL is an ONNX file or a run folder.",
		Args: arguments("MODEL"),
		RunE: func(command *cobra.Command, args []string) error {
			opts.Observer = c.observer()
			e, err := experiment.Evaluate(command.Context(), args[0], opts)
			if err != nil {
				return err
			}
			if e.Data == "" {
				c.say("Using %s.", sampleCredit)
			}
			c.result(e, func(w io.Writer) {
				printEvaluation(w, e)
				printWrong(w, e)
			})
			c.next("predict", args[0], "IMAGE")
			return nil
		},
	}
	dataFlag(command, &opts.Data, " (default: a run's own, else a sample of MNIST)")
	oneOf(command, &opts.Split, "split", "the `PART` of the data, if not the test set", "test", "val", "train")
	labelledFlags(command, &opts.Reading)
	pixelFlags(command, &opts.Pixels)
	classesFlag(command, &opts.Classes)
	threadsFlag(command, &opts.Threads)
	return command
}

// widestMatrix is the most classes whose confusion matrix fits a terminal.
const widestMatrix = 20

func printEvaluation(w io.Writer, e *experiment.Evaluation) {
	fmt.Fprintf(w, "%s %s\n", strings.TrimPrefix(e.Split+" error", "all "), describeScore(e.Score))
	if e.Classes == nil {
		return
	}
	fmt.Fprintln(w, "\nclass\tsamples\trecall\tprecision")
	for _, class := range e.Classes {
		if class.Samples > 0 {
			fmt.Fprintf(w, "%s\t%d\t%.0f%%\t%.0f%%\n", printable(class.Name), class.Samples, 100*class.Recall,
				100*class.Precision)
		}
	}
	if len(e.Classes) > widestMatrix {
		printConfusions(w, e.Score)
		return
	}
	fmt.Fprintln(w, "\nConfusion: each row is a true class, each column a prediction.")
	_ = table(w, tabwriter.AlignRight, func(w io.Writer) { // w reports the error
		for _, class := range e.Classes {
			fmt.Fprintf(w, "\t%.8s", printable(class.Name))
		}
		for i, row := range e.Confusion {
			fmt.Fprintf(w, "\t\n%s", printable(e.Classes[i].Name))
			for _, count := range row {
				fmt.Fprintf(w, "\t%d", count)
			}
		}
		fmt.Fprintln(w, "\t")
	})
}

// printConfusions lists the commonest mistakes.
func printConfusions(w io.Writer, s experiment.Score) {
	fmt.Fprintln(w, "\nThe commonest mistakes (--json has the whole confusion matrix):\nclass\ttaken for\ttimes")
	for _, m := range s.Commonest(widestMatrix) {
		fmt.Fprintf(w, "%s\t%s\t%d\n", printable(m.Class), printable(m.TakenFor), m.Times)
	}
}

func printWrong(w io.Writer, e *experiment.Evaluation) {
	const most = 20
	switch {
	case len(e.Wrong) == 0:
		return
	case len(e.Wrong) > most:
		fmt.Fprintf(w, "\nWrong, the surest %d (--json names all %d):\n", most, len(e.Wrong))
	default:
		fmt.Fprintln(w, "\nWrong, the surest first:")
	}
	fmt.Fprintln(w, "file\tclass\ttaken for")
	for _, m := range e.Wrong[:min(len(e.Wrong), most)] {
		fmt.Fprintf(w, "%s\t%s\t%s\t%.0f%%\n", printable(m.File), printable(m.Class), printable(m.TakenFor),
			100*m.Probability)
	}
}

func describeScore(s experiment.Score) string {
	if balanced := s.Percent(s.BalancedError); balanced != s.Percent(s.Error) {
		return fmt.Sprintf("%v; %s with classes weighed equally", s, balanced)
	}
	return s.String()
}
