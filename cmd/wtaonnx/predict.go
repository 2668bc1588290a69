package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func predictCommand(c *console) *cobra.Command {
	var opts experiment.ModelOptions
	var asCSV bool
	var top int
	command := &cobra.Command{
		Use:   "predict MODEL FILE...",
		Short: "Classify images or arrays",
		Example: `  wtaonnx predict model.onnx cat.jpg dog.png --top 3
  wtaonnx predict model.onnx new-photos --csv > results.csv
  wtaonnx predict runs/train-001 new-photos --json    # one object a line`,
		Long: "MODEL is an ONNX file or a run folder. A sample unlike those that it learned from is marked unknown.",
		Args: arguments("MODEL", "FILE..."),
		PreRunE: func(*cobra.Command, []string) error {
			if asCSV && c.json {
				return errors.New("choose one of --csv and --json")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			opts.Observer = c.observer()
			predictions, err := experiment.Predict(command.Context(), args[0], args[1:], opts)
			if err != nil {
				return err
			}
			if c.endProgress(); asCSV {
				c.writeErr = experiment.WriteCSV(c.out, predictions, top)
			} else {
				printPredictions(c, predictions, top)
			}
			var unread []dataset.Unread
			for _, p := range predictions {
				if p.Error != "" {
					unread = append(unread, dataset.Unread{Name: p.File, Cause: p.Error})
				}
			}
			return unreadError(unread)
		},
	}
	command.Flags().BoolVar(&asCSV, "csv", false, "print a table for a spreadsheet, with every class's probability")
	command.Flags().Var(positive(&top), "top", "give only the N likeliest classes of each file")
	readingFlags(command, &opts.Reading)
	pixelFlags(command, &opts.Pixels)
	classesFlag(command, &opts.Classes)
	threadsFlag(command, &opts.Threads)
	return command
}

func unreadError(files []dataset.Unread) error {
	if len(files) == 0 {
		return nil
	}
	return fmt.Errorf("%d of the files cannot be read, such as %s: %s", len(files), printable(files[0].Name),
		files[0].Cause)
}

func printPredictions(c *console, predictions []experiment.Prediction, top int) {
	if c.json {
		for _, p := range predictions {
			if all := p.Probabilities; top > 0 {
				likeliest := p.Likeliest(top)
				p.Probabilities = map[string]float32{}
				for _, class := range likeliest {
					p.Probabilities[class] = all[class]
				}
			}
			c.result(p, nil)
		}
		return
	}
	c.result(nil, func(w io.Writer) {
		for _, p := range predictions {
			fmt.Fprint(w, printable(p.File))
			if p.Error != "" {
				fmt.Fprintf(w, "\tcannot be read: %s", printable(p.Error))
			}
			for _, class := range p.Likeliest(cmp.Or(top, 1)) {
				fmt.Fprintf(w, "\t%s\t%.0f%%", printable(class), 100*p.Probabilities[class])
			}
			if p.Unknown {
				fmt.Fprint(w, "\tunknown")
			}
			fmt.Fprintln(w)
		}
	})
}
