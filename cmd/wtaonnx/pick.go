package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func pickCommand(c *console) *cobra.Command {
	var opts experiment.TableOptions
	count := 100
	command := &cobra.Command{
		Use:   "pick --data D",
		Short: "Write a table of the samples that are most worth labelling",
		Example: `  wtaonnx pick --data photos --count 100      # labels.csv to fill in, and a contact sheet
  wtaonnx pick --data labels.csv --count 50   # more, where the labels leave most doubt
  wtaonnx pick --data photos --model theirs.onnx`,
		Long: "Rows are added to the table, and none of its labels is changed.",
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			opts.Observer = c.observer()
			p, err := experiment.Pick(command.Context(), count, opts)
			if err != nil {
				return err
			}
			c.result(p, func(w io.Writer) {
				fmt.Fprintf(w, "picked\t%d\ntable\t%s\nsheet\t%s\n", len(p.Files), printable(p.Table),
					printable(p.Sheet))
			})
			c.say("Fill in the table's label column; the sheet shows each number. Leave empty what you cannot tell.")
			c.next(opts.TrainArguments()...)
			return nil
		},
	}
	command.Flags().Var(positive(&count), "count", "pick N samples (default 100)")
	tableFlags(command, &opts)
	return command
}

// tableFlags adds the flags that pick and label share.
func tableFlags(command *cobra.Command, opts *experiment.TableOptions) {
	f := command.Flags()
	f.StringVar(&opts.Data, "data", "", "the data `D`: a folder of images or sounds, or a table that names them")
	f.StringVar(&opts.Out, "out", "", "the `TABLE` to write or add to (default: D if that is a CSV, else labels.csv)")
	f.BoolVar(&opts.IgnoreLabels, "ignore-labels", false, "for folders that are no classes: take no labels from D")
	f.StringVar(&opts.Model, "model", "", "compare samples by the features of this ONNX file or run folder, `MODEL`")
	pixelFlags(command, &opts.Pixels)
	sizeFlag(command, &opts.Size)
	seedFlag(command, &opts.Seed)
	threadsFlag(command, &opts.Threads)
}
