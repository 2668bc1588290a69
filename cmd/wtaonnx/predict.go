package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func predictCommand(c *console) *cobra.Command {
	var opts experiment.ModelOptions
	command := &cobra.Command{
		Use:   "predict MODEL FILE...",
		Short: "Classify images or arrays",
		Example: `  wtaonnx predict model.onnx cat.jpg dog.png
  wtaonnx predict runs/train-001 new-photos --json    # a folder; one object a line`,
		Long: "MODEL is an ONNX file or a run folder.",
		Args: arguments("MODEL", "FILE..."),
		RunE: func(command *cobra.Command, args []string) error {
			opts.Observer = c.observer()
			predictions, err := experiment.Predict(command.Context(), args[0], args[1:], opts)
			if err != nil {
				return err
			}
			if c.json {
				for _, p := range predictions {
					c.result(p, nil)
				}
				return nil
			}
			c.result(nil, func(w io.Writer) {
				for _, p := range predictions {
					fmt.Fprintf(w, "%s\t%s\t%s\n", printable(p.File), printable(p.Class), percent(float64(p.Probability)))
				}
			})
			return nil
		},
	}
	readingFlags(command, &opts.Reading)
	pixelFlags(command, &opts.Pixels)
	threadsFlag(command, &opts.Threads)
	return command
}
