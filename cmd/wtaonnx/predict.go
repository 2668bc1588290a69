package main

import (
	"fmt"
	"io"
	"slices"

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
			printPredictions(c, predictions)
			if unread := slices.DeleteFunc(slices.Clone(predictions),
				func(p experiment.Prediction) bool { return p.Error == "" }); len(unread) > 0 {
				return fmt.Errorf("%d of the files cannot be read, such as %s: %s", len(unread),
					printable(unread[0].File), unread[0].Error)
			}
			return nil
		},
	}
	readingFlags(command, &opts.Reading)
	pixelFlags(command, &opts.Pixels)
	classesFlag(command, &opts.Classes)
	threadsFlag(command, &opts.Threads)
	return command
}

func printPredictions(c *console, predictions []experiment.Prediction) {
	if c.json {
		for _, p := range predictions {
			c.result(p, nil)
		}
		return
	}
	c.result(nil, func(w io.Writer) {
		for _, p := range predictions {
			if p.Error != "" {
				fmt.Fprintf(w, "%s\tcannot be read: %s\n", printable(p.File), printable(p.Error))
			} else {
				fmt.Fprintf(w, "%s\t%s\t%.0f%%\n", printable(p.File), printable(p.Class), 100*p.Probability)
			}
		}
	})
}
