package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/kballard/go-shellquote"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/wtaonnx/wtaonnx/builder/cluster"

	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/experiment"
)

// console prints results to out, and all else to log.
type console struct {
	out         io.Writer
	log         *os.File
	json, quiet bool
	// Of a group's ranks, all but the first print only errors.
	group cluster.Group
	leave func(status int)
	// writeErr is the first failure to write a result.
	writeErr error

	// stage is the progress at the start of the stage under way.
	stage          experiment.Progress
	began, printed time.Time
	bar            *progressbar.ProgressBar
}

func (c *console) observer() experiment.Observer {
	return experiment.Observer{Progress: c.progress, Note: func(text string) { c.say("%s", printable(text)) }}
}

// say writes a line to the log.
func (c *console) say(format string, args ...any) {
	if c.endProgress(); c.group.Leads() {
		fmt.Fprintf(c.log, format+"\n", args...)
	}
}

// next suggests a command.
func (c *console) next(args ...string) { c.say("Next: wtaonnx %s", shellquote.Join(args...)) }

// result prints value as JSON, or else what text writes, with its tabs aligned.
func (c *console) result(value any, text func(w io.Writer)) {
	c.endProgress()
	if c.json {
		c.writeErr = cmp.Or(c.writeErr, json.NewEncoder(c.out).Encode(value))
		return
	}
	c.writeErr = cmp.Or(c.writeErr, table(c.out, 0, text))
}

func table(w io.Writer, flags uint, rows func(w io.Writer)) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', flags)
	rows(aligned)
	return aligned.Flush()
}

func (c *console) fail(command string, err error) {
	if !c.group.Leads() {
		fmt.Fprintf(c.log, "wtaonnx, rank %d: %v\n", c.group.Rank, err)
	}
	c.say("wtaonnx: %s", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
	stopped, ok := errors.AsType[*experiment.StoppedError](err)
	_, system := errors.AsType[syscall.Errno](err)
	switch {
	case ok && errors.Is(err, train.ErrDiverged):
		c.say("The weights are in %s. Start a new run with a lower --rate.", stopped.Run)
	case ok && (system || errors.Is(err, context.Canceled)):
		c.say("%s holds the run up to its latest checkpoint.", stopped.Run)
		c.next(command, "--resume", "--run", stopped.Run)
	}
}

// progress draws a bar on a terminal, and elsewhere prints a line now and then.
func (c *console) progress(p experiment.Progress) {
	if c.quiet {
		return
	}
	if p.Stage != c.stage.Stage || p.Total != c.stage.Total {
		c.endProgress()
		c.stage, c.began, c.printed = p, time.Now(), time.Now()
		if term.IsTerminal(int(c.log.Fd())) && p.Total > 0 {
			c.bar = progressbar.NewOptions(p.Total-p.Done+1, progressbar.OptionSetWriter(c.log),
				progressbar.OptionSetWidth(24),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
	}
	// A resumed stage starts part of the way through.
	done, pause := p.Done-c.stage.Done, max(2*time.Second, time.Since(c.began)/5)
	if c.bar != nil {
		pause = 100 * time.Millisecond
	}
	if time.Since(c.printed) < pause || done <= 0 {
		return
	}
	c.printed = time.Now()
	text := fmt.Sprintf("%s %d/%d", printable(p.Stage), p.Done, p.Total)
	if p.Loss != 0 {
		text += fmt.Sprintf(", loss %.3f", p.Loss)
	}
	if c.bar != nil {
		c.bar.Describe(text)
		_ = c.bar.Set(done) // a bar that cannot be drawn is no reason to stop
		return
	}
	left := time.Duration(float64(time.Since(c.began)) * float64(max(p.Total-p.Done, 0)) / float64(done))
	fmt.Fprintf(c.log, "%s, %s left\n", text, roughly(left))
}

func (c *console) endProgress() {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	c.bar, c.stage = nil, experiment.Progress{}
}

func roughly(d time.Duration) string {
	if d < 100*time.Second {
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 1))
	}
	return fmt.Sprintf("%.0f min", d.Minutes())
}

// printable quotes a name from a file if it could upset a terminal or a table.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(name)
	}
	return name
}
