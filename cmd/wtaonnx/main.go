// Command wtaonnx pretrains convolutional networks without labels, fine-tunes
// them on a few, and reads and writes them as ONNX.
//
// It holds only flags and printing: package experiment does the work.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wtaonnx/wtaonnx/builder/cluster"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

// The exit statuses.
const failed, wrongUsage = 1, 2

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first Ctrl-C saves and exits. A second one ends the process at once.
	context.AfterFunc(ctx, stop)
	c := &console{out: os.Stdout, log: os.Stderr, leave: func(int) {}}
	status := run(ctx, c)
	c.leave(status)
	os.Exit(status)
}

func run(ctx context.Context, c *console) int {
	root := &cobra.Command{
		Use:   "wtaonnx",
		Short: "Learn filters without labels, fine-tune on a few, and export ONNX",
		Example: `  wtaonnx train                               # a digit classifier, from the built-in sample
  wtaonnx export model.onnx
  wtaonnx train --data photos --labels 500    # your own images`,
		Version:      fmt.Sprintf("%s (%s kernels)", version(), builder.KernelTier()),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as JSON")
	root.PersistentFlags().BoolVarP(&c.quiet, "quiet", "q", false, "print no progress")
	root.SetHelpTemplate(helpTemplate)
	cobra.EnableCommandSorting = false
	root.AddCommand(labelCommand(c), pickCommand(c))
	root.AddCommand(trainCommand(c), exportCommand(c), evalCommand(c), predictCommand(c), embedCommand(c),
		inspectCommand(c), pretrainCommand(c), compareCommand(c), reproduceCommand(c))

	// Whatever cobra refuses before a command starts is wrong usage.
	started := false
	for _, command := range root.Commands() {
		work := command.RunE
		command.Flags().SortFlags = false
		command.RunE = func(command *cobra.Command, args []string) error {
			started = true
			defer c.endProgress()
			if err := c.join(command.Name()); err != nil {
				return err
			}
			return work(command, args)
		}
	}
	command, err := root.ExecuteContextC(ctx)
	if err = errors.Join(err, c.writeErr); err == nil {
		return 0
	}
	c.fail(command.Name(), err)
	if _, usage := errors.AsType[experiment.UsageError](err); usage || !started {
		fmt.Fprintf(c.log, "See: %s --help\n", command.CommandPath())
		return wrongUsage
	}
	return failed
}

// join connects the ranks, if a launcher has started several.
func (c *console) join(command string) (err error) {
	if command != "train" && command != "pretrain" {
		if ranks := cluster.Launched(); ranks > 1 && command != "inspect" {
			return fmt.Errorf("%d ranks were launched, but only train and pretrain can share their work", ranks)
		}
		return nil
	}
	if c.group, c.leave, err = cluster.Join(); !c.group.Leads() {
		c.out, c.quiet = io.Discard, true
	}
	return err
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// helpTemplate leads with the examples.
const helpTemplate = `{{.Short}}
{{if .HasExample}}
Examples:
{{.Example}}
{{end}}{{with .Long}}
{{.}}
{{end}}
Usage:
  {{if .Runnable}}{{.UseLine}}{{else}}{{.CommandPath}} COMMAND{{end}}
{{if .HasAvailableSubCommands}}
Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}
{{end}}
Flags:
{{.LocalFlags.FlagUsages}}{{.InheritedFlags.FlagUsages}}`
