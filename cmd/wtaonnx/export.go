package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func exportCommand(c *console) *cobra.Command {
	var run string
	var opts export.Options
	command := &cobra.Command{
		Use:   "export OUT.onnx",
		Short: "Write a run's best weights as ONNX, and check the file",
		Example: `  wtaonnx export model.onnx                      # the newest finished run
  wtaonnx export model.onnx --run runs/train-002 --probabilities`,
		Args: arguments("OUT.onnx"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if run == "" {
				if run, err = experiment.Newest(); err != nil {
					return err
				}
				c.say("Exporting %s, the newest finished run.", run)
			}
			check, err := experiment.Export(command.Context(), run, args[0], opts, c.observer())
			if err != nil {
				return err
			}
			c.result(map[string]any{"file": args[0], "run": run, "check": check}, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %s, checked by %v.\n", args[0], check)
			})
			c.next("predict", args[0], "IMAGE")
			return nil
		},
	}
	command.Flags().StringVar(&run, "run", "", "the run's folder `DIR` (default: the newest finished one under runs/)")
	command.Flags().BoolVar(&opts.Probabilities, "probabilities", false,
		"end the graph in a Softmax, instead of logits")
	forceFlag(command, &opts.Force)
	return command
}
