package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func embedCommand(c *console) *cobra.Command {
	var opts experiment.EmbedOptions
	command := &cobra.Command{
		Use:     "embed MODEL FILE... --out X.npy",
		Short:   "Write a model's features of each file as a NumPy array",
		Example: `  wtaonnx embed model.onnx photos --out photos.npy    # photos.files.txt names the rows`,
		Long:    "MODEL is an ONNX file or a run folder.",
		Args:    arguments("MODEL", "FILE..."),
		RunE: func(command *cobra.Command, args []string) error {
			opts.Observer = c.observer()
			e, err := experiment.Embed(command.Context(), args[0], args[1:], opts)
			if err != nil {
				return err
			}
			if names := experiment.NamesFile(opts.Out); e.Rows > 0 {
				c.result(map[string]any{"file": opts.Out, "names": names, "shape": []int{e.Rows, e.Cols}},
					func(w io.Writer) {
						fmt.Fprintf(w, "Wrote %s, with %d rows of %d features. %s names them.\n", opts.Out, e.Rows,
							e.Cols, names)
					})
			}
			return unreadError(e.Unread)
		},
	}
	command.Flags().StringVar(&opts.Out, "out", "", "the `FILE` to write")
	_ = command.MarkFlagRequired("out") // the flag exists
	forceFlag(command, &opts.Force)
	readingFlags(command, &opts.Reading)
	pixelFlags(command, &opts.Pixels)
	threadsFlag(command, &opts.Threads)
	return command
}
