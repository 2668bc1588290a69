package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func inspectCommand(c *console) *cobra.Command {
	var opts experiment.InspectOptions
	command := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "List a model's layers, and say whether it can be pretrained, run and trained",
		Example: `  wtaonnx inspect model.onnx
  wtaonnx inspect model.onnx --layers 1,2        # can these two be pretrained?`,
		Long: "MODEL is an ONNX file or a run folder.",
		Args: arguments("MODEL"),
		RunE: func(_ *cobra.Command, args []string) error {
			opts.Observer = c.observer()
			r, err := experiment.Inspect(args[0], opts)
			if err != nil {
				return err
			}
			c.result(r, func(w io.Writer) { printInspection(w, r) })
			if r.Pretrain.Possible {
				c.next("pretrain", args[0], "pretrained.onnx", "--data", "IMAGES")
			}
			return nil
		},
	}
	layersFlag(command, &opts.Layers)
	sizeFlag(command, &opts.Size)
	return command
}

func printInspection(w io.Writer, r *experiment.Inspection) {
	fmt.Fprintf(w, "input\t%s\n", describeInput(r.Input))
	fmt.Fprintf(w, "output\t%s, %s\n", printable(r.Output), shape(r.OutputShape))
	if r.Classes != nil {
		fmt.Fprintf(w, "classes\t%s\n", list(r.Classes, 20))
	}
	var operators []string
	for _, op := range slices.Sorted(maps.Keys(r.Operators)) {
		operators = append(operators, fmt.Sprintf("%d %s", r.Operators[op], op))
	}
	fmt.Fprintf(w, "operators\t%s (opset %d)\n", list(operators, len(operators)), r.Opset)
	fmt.Fprintf(w, "parameters\t%d\n\n#\tlayer\toperator\tweight\toutput\tparameters\n", r.Parameters)
	for i, l := range r.Layers {
		fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%s\t%d", i+1, printable(l.Name), l.Op, shape(l.Weight), shape(l.OutputShape),
			l.Parameters)
		if l.Competitive {
			fmt.Fprint(w, " (competitive)")
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "\ntarget\t%s\nbefore it\t%s\n", list(r.Targets, 10), list(r.Before, 20))
	printAbility(w, "pretrain", r.Pretrain)
	printAbility(w, "run", r.Run)
	printAbility(w, "train", r.Train)
}

func describeInput(in experiment.InputInfo) string {
	text := fmt.Sprintf("%s, %s", printable(in.Name), shape(in.Shape))
	if in.ChannelsLast {
		text += " (taken with the channels last)"
	}
	if in.Batch > 0 {
		text += fmt.Sprintf(", in batches of %d", in.Batch)
	}
	switch {
	case in.Rate > 0:
		return fmt.Sprintf("%s; a sound at %d Hz", text, in.Rate)
	case in.Signal:
		return text + "; a signal"
	case in.Pixels == nil:
		return text + "; the range of the pixels is not stated"
	}
	return text + "; " + in.Pixels.String()
}

func printAbility(w io.Writer, verb string, a experiment.Ability) {
	fmt.Fprintf(w, "can %s\t%s\n", verb, map[bool]string{true: "yes", false: "no"}[a.Possible])
	for _, obstacle := range a.Obstacles {
		fmt.Fprintf(w, "\t- %s\n", printable(obstacle))
	}
}

// shape writes a question mark for what is unknown or free.
func shape(sizes []int) string {
	parts := strings.Split(graph.FormatShape(sizes), "×")
	for i, size := range sizes {
		if size == 0 {
			parts[i] = "?"
		}
	}
	if len(sizes) == 0 {
		return "?"
	}
	return strings.Join(parts, "×")
}

func list(names []string, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, printable(name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return cmp.Or(strings.Join(shown, ", "), "nothing")
}
