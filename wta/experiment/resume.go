package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// reopen finds and locks the run to resume, and takes over its settings and its
// checkpoint. It returns nil if the run has yet to begin.
func (j *job) reopen() (*Run, error) {
	s := &j.Settings
	if s.Run = cmp.Or(s.Run, newest(recordFile, resultFile, false)); s.Run == "" {
		return nil, fmt.Errorf("there is no unfinished run in %s: name the folder of the one to resume", Runs)
	}
	_, err := Open(s.Run)
	if errors.Is(err, fs.ErrNotExist) && (describesRun(*s) || s.Samples != nil) {
		s.Observer.note("%s holds no run yet, so it starts from the beginning", s.Run)
		s.Resume = false
		return nil, s.check()
	}
	if err == nil && s.Group.Leads() {
		j.release, err = folder(s.Run).lock()
	}
	if err != nil {
		return nil, err
	}
	// Whoever held the lock may have gone on since the first look.
	earlier, err := Open(s.Run)
	if err != nil {
		return nil, err
	}
	if err := s.inherit(earlier); err != nil {
		return nil, err
	}
	saved, err := earlier.readCheckpoint()
	switch {
	case errors.Is(err, fs.ErrNotExist) && earlier.Result == nil:
	case err != nil:
		return nil, err
	case saved.Diverged != "":
		return nil, fmt.Errorf("%s cannot be resumed, as it would only fail again: %s", s.Run, saved.Diverged)
	default:
		j.checkpoint = *saved
	}
	return earlier, nil
}

// chosenIn returns the settings that are stored and not zero, by name.
func chosenIn(s any) (chosen map[string]any) {
	text, _ := json.Marshal(s) // check has refused the numbers that JSON cannot hold
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&chosen)
	return chosen
}

// describesRun reports whether settings say enough to start a run that is not there.
func describesRun(s any) bool {
	chosen := chosenIn(s)
	delete(chosen, "threads")
	return len(chosen) > 0
}

// refuseChanges returns an error if a setting differs from that with which dir started.
func refuseChanges(settings, earlier any, explicit []string, dir string) error {
	now, then := chosenIn(settings), chosenIn(earlier)
	for _, name := range explicit {
		if now[name] == nil && then[name] != nil {
			now[name] = reflect.Zero(reflect.TypeOf(then[name])).Interface()
			if _, number := then[name].(json.Number); number {
				now[name] = 0
			}
		}
	}
	if from, ok := now["from"].(string); ok {
		now["from"] = absolute(from)
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		// Files may have moved: the fingerprint vouches for their contents.
		moved := name == "data" || name == "unlabeled"
		if moved || name == "threads" || reflect.DeepEqual(now[name], then[name]) {
			continue
		}
		was := "without it"
		if then[name] != nil {
			was = fmt.Sprint("with ", then[name])
		}
		return usage.Errorf("resuming cannot set %s to %v, as %s started %s: leave it out, or start a new run",
			strings.NewReplacer("_", "-", "budgets", "labels", "rules", "rule").Replace(name), now[name], dir, was)
	}
	return nil
}

// continuing returns the earlier settings, with those of s that may change.
func (s Settings) continuing(kept Settings) Settings {
	kept.Data, kept.Unlabeled, kept.Threads = cmp.Or(s.Data, kept.Data), cmp.Or(s.Unlabeled, kept.Unlabeled), cmp.Or(s.Threads, kept.Threads)
	kept.Samples, kept.FS, kept.Group, kept.Observer = s.Samples, s.FS, s.Group, s.Observer
	kept.Run, kept.Resume, kept.CheckpointEvery = s.Run, true, s.CheckpointEvery
	return kept
}

// portable returns the settings with paths that are good from any folder.
func (s Settings) portable() Settings {
	s.Data, s.Unlabeled, s.From = absolute(s.Data), absolute(s.Unlabeled), absolute(s.From)
	return s
}

// inherit fills in the settings of an earlier run, and refuses to change any.
func (s *Settings) inherit(earlier *Run) error {
	if err := refuseChanges(*s, earlier.Settings, s.Explicit, s.Run); err != nil {
		return err
	}
	*s = s.continuing(earlier.Settings)
	if earlier.Result == nil && (s.Threads != earlier.Settings.Threads || builder.KernelTier() != earlier.KernelTier) {
		s.Observer.note("%s began with %d threads and %s kernels, so it may round differently from here on", s.Run, earlier.Settings.Threads, earlier.KernelTier)
	}
	return s.check()
}

// absolute makes the path of a file good from any folder. A data set's name
// stays as it is.
func absolute(path string) string {
	_, err := os.Stat(path)
	if full, absErr := filepath.Abs(path); absErr == nil && (err == nil || strings.ContainsAny(path, `./\`)) {
		return full
	}
	return path
}
