package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func exportCommand(c *console) *cobra.Command {
	var run string
	var quantise bool
	opts := experiment.Int8Options{FS: sample()}
	command := &cobra.Command{
		Use:   "export OUT.onnx",
		Short: "Write a run's best weights as ONNX, and check the file",
		Example: `  wtaonnx export model.onnx                      # the newest finished run
  wtaonnx export model.onnx --run runs/train-002 --probabilities
  wtaonnx export small.onnx --int8               # 8 bits, with the error before and after`,
		Args: arguments("OUT.onnx"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if run == "" {
				if run, err = experiment.Newest(); err != nil {
					return err
				}
				c.say("Exporting %s, the newest finished run.", run)
			}
			if opts.Observer = c.observer(); quantise {
				return exportInt8(command.Context(), c, run, args[0], opts)
			}
			check, err := experiment.Export(command.Context(), run, args[0], opts.Options, opts.Observer)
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
	command.Flags().BoolVar(&opts.Embedding, "embedding", false,
		"add the outputs embedding and novelty, which is above 1 for an unknown sample")
	command.Flags().BoolVar(&quantise, "int8", false,
		"quantise weights and activations to 8 bits, calibrated on the run's data")
	dataFlag(command, &opts.Data, ", for --int8 (default: the run's own)")
	forceFlag(command, &opts.Force)
	command.Flag("force").Usage += ", or write an 8-bit one that is over a point worse"
	threadsFlag(command, &opts.Threads)
	return command
}

func exportInt8(ctx context.Context, c *console, run, path string, opts experiment.Int8Options) error {
	r, err := experiment.ExportInt8(ctx, run, path, opts)
	if err != nil {
		return err
	}
	c.result(map[string]any{"file": path, "run": run, "check": r.Check, "int8": r}, func(w io.Writer) {
		fmt.Fprintf(w, "error before\t%v\nerror after\t%v\n", r.Before, r.After)
		if r.Expected {
			fmt.Fprintln(w, "\tas the model's own probabilities expect, since it has learned from every label")
		}
		fmt.Fprintf(w, "size\t%d kB, from %d kB\n", r.Bytes/1000, r.FloatBytes/1000)
		fmt.Fprintf(w, "layers\t%d in 8 bits, calibrated on %d samples\n", len(r.Integer), r.Calibrated)
		if r.WeightsOnly != nil {
			fmt.Fprintf(w, "\tonly stored in 8 bits: %s\n", printable(strings.Join(r.WeightsOnly, ", ")))
		}
		if r.Float != nil {
			fmt.Fprintf(w, "\tleft in floating point: %s\n", printable(strings.Join(r.Float, ", ")))
		}
	})
	if r.Worse() {
		c.say("The error is more than a point worse.")
	}
	c.say("Wrote %s, checked by %v.", path, r.Check)
	c.next("predict", path, "IMAGE")
	return nil
}
