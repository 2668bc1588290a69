package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/format1"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// resumed is an earlier run, with its checkpoint if it has one.
type resumed struct {
	*Run
	state *recipe.State
}

// reopen checks the settings. If they resume a run, it locks that and takes its settings over.
func reopen(s *Settings, open *closers) (*resumed, error) {
	if err := s.check(); err != nil || !s.Resume && !s.Group.Leads() {
		return nil, err
	} else if !s.Resume {
		return nil, runstore.CheckVacant(s.Run)
	}
	if s.Run = cmp.Or(s.Run, runstore.Newest(runstore.RecordFile, runstore.ResultFile, false)); s.Run == "" {
		return nil, fmt.Errorf("there is no unfinished run in %s: name the folder of the one to resume", Runs)
	}
	_, err := Open(s.Run)
	if errors.Is(err, fs.ErrNotExist) && (runstore.DescribesRun(*s) || s.Samples != nil) {
		s.Observer.note("%s holds no run yet, so it starts from the beginning", s.Run)
		s.Resume = false
		return reopen(s, open)
	}
	if err == nil && s.Group.Leads() {
		err = runstore.Folder(s.Run).Lock(open.add)
	}
	if err != nil {
		return nil, err
	}
	// Whoever held the lock may have gone on since the first look.
	earlier, err := Open(s.Run)
	if err == nil {
		err = runstore.RefuseChanges(*s, earlier.Settings, s.Explicit, s.Run)
	}
	if err != nil {
		return nil, err
	}
	*s = s.continuing(earlier.Settings)
	if earlier.Result == nil && (s.Threads != earlier.Settings.Threads || builder.KernelTier() != earlier.KernelTier) {
		s.Observer.note("%s began with %d threads and %s kernels, so it may round differently from here on",
			s.Run, earlier.Settings.Threads, earlier.KernelTier)
	}
	state, err := earlier.folder().Load()
	switch {
	case errors.Is(err, fs.ErrNotExist) && earlier.Result == nil:
	case err != nil:
		return nil, err
	case state.Diverged != "":
		return nil, fmt.Errorf("%s cannot be resumed, as it would only fail again: %s", s.Run, state.Diverged)
	case earlier.Result == nil:
		s.Observer.note("resuming %s after %d pretrained layers and %d steps", s.Run, len(state.Layers),
			state.Training.Step)
	}
	return &resumed{earlier, state}, s.check()
}

// resume divides the data as the run did, and makes sure that it is the same.
func (r *resumed) resume(ctx context.Context, data *dataset.Data, opts recipe.Options) (d *dataset.Division,
	_ *recipe.Runner, err error) {
	var fingerprint string
	if r.Format == 1 {
		d, fingerprint, err = format1.Divide(ctx, data, opts, r.Validation, r.Recipe.Validation)
	} else if d, err = recipe.Divide(ctx, data, opts); err == nil {
		err = opts.SetAside(ctx, d, r.Recipe)
		fingerprint = dataset.Fingerprint(d.Train, d.Val, d.Test, d.Pool)
	}
	if err == nil && (fingerprint != r.Fingerprint || !slices.Equal(d.Train.Classes, r.Classes)) {
		err = fmt.Errorf("the samples or labels are not those that %s started with: restore them, or start a new run",
			r.Dir)
	}
	if err != nil {
		return nil, nil, err
	}
	runner, err := r.Recipe.Runner(ctx, d, r.state, opts)
	return d, runner, err
}
