package main

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

func labelCommand(c *console) *cobra.Command {
	var opts experiment.LabelOptions
	var noBrowser bool
	command := &cobra.Command{
		Use:   "label --data D",
		Short: "Label the samples that are most worth it, on a page in your browser",
		Example: `  wtaonnx label --data photos                 # saves to labels.csv, and goes on from it
  wtaonnx label --data photos --port 8765     # over ssh -L 8765:127.0.0.1:8765`,
		Long: "The page is served to this machine only. Each label is saved as it is given, so stop at any time.",
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			opts.Observer, opts.Serving = c.observer(), func(url string) {
				c.result(map[string]string{"url": url}, func(w io.Writer) { fmt.Fprintln(w, url) })
				c.say("Label at that address. Finish there, or with Ctrl-C.")
				if !noBrowser && c.atDesktop() {
					browser.Stdout, browser.Stderr = io.Discard, io.Discard
					go func() { _ = browser.OpenURL(url) }() // the address has been printed
				}
			}
			r, err := experiment.Label(command.Context(), opts)
			if err != nil {
				return err
			}
			c.result(r, func(io.Writer) {})
			labels := 0
			for _, count := range r.Counts {
				labels += count
			}
			if c.say("Labels in %s: %d. Classes: %d.", printable(r.Table), labels, len(r.Counts)); len(r.Counts) > 1 {
				c.next(opts.TrainArguments()...)
			}
			return nil
		},
	}
	tableFlags(command, &opts.TableOptions)
	command.Flags().Var(positive(&opts.Port), "port", "listen on port N (default: any free one)")
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the page's address")
	return command
}

// atDesktop reports whether a person runs the command where a browser can open a window.
func (c *console) atDesktop() bool {
	return term.IsTerminal(int(c.log.Fd())) && (runtime.GOOS == "darwin" || runtime.GOOS == "windows" ||
		os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "")
}
