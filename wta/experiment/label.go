package experiment

import (
	"context"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/desk"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/page"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// LabelOptions are the settings of [Label].
type LabelOptions struct {
	TableOptions
	// Port is any free one by default.
	Port int
	// Serving is given the page's address, which holds its secret token, once the data has been found.
	Serving func(url string)
}

// Labelled is the outcome of [Label].
type Labelled struct {
	Table string `json:"table"`
	// Counts has the labels of each class.
	Counts map[string]int `json:"counts"`
}

// Label is [Pick] as a page for a browser on this machine. Each label is saved in the
// table as it is given. It returns when the user finishes or, once the page is ready, ctx ends.
func Label(ctx context.Context, opts LabelOptions) (*Labelled, error) {
	if opts.Serving == nil {
		return nil, usage.Errorf("nobody could open the page: set Serving")
	}
	var open closers
	defer open.close()
	table, err := opts.openTable(&open)
	if err != nil {
		return nil, err
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	server, err := page.Listen(ctx, opts.Port, page.Facts{Data: opts.Data, Table: table.Path(),
		Command: "wtaonnx " + shellquote.Join(opts.TrainArguments()...)}, finish)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	announce, observer := sync.OnceFunc(func() { opts.Serving(server.URL) }), opts.Observer
	opts.Observer.Progress = func(p Progress) {
		announce()
		server.Progress(p)
		observer.progress(p)
	}
	var d *desk.Desk
	data, m, err := opts.openSamples(ctx, table, &open)
	if err == nil {
		d, err = desk.Open(ctx, data, table, opts.desk(m))
	}
	if err != nil {
		server.Fail(err)
		return nil, err
	}
	server.Ready(d)
	announce()
	go d.Retrace()
	// A spreadsheet may drop labels while no page is open to notice.
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case <-tick:
			_, _ = d.Counts() // the page shows the error
		case <-ctx.Done():
			server.Close()
		}
	}
	counts, err := d.Counts()
	return &Labelled{table.Path(), counts}, err
}
