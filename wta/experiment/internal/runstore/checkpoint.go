package runstore

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"

	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/export"
	"github.com/wtaonnx/wtaonnx/wta/recipe"
)

// The entries of the checkpoint, which is one file so that they always belong together.
const stateEntry, lastEntry, bestEntry, solvedEntry = "state.gob", "last", "best", "solved"

func models(s *recipe.State) map[string]**graph.Model {
	return map[string]**graph.Model{lastEntry: &s.Last, bestEntry: &s.Best, solvedEntry: &s.Solved}
}

// Save writes the checkpoint. Every other file that changes follows from it,
// so a crash between the writes loses nothing.
func (f Folder) Save(s *recipe.State) error {
	data, err := encode(*s)
	if err == nil {
		err = f.Write(checkpointFile, data)
	}
	if err == nil {
		err = f.writeCSV(metricsFile, metricsTable(s.Metrics))
	}
	return err
}

// SaveModels writes the weights for other programs.
func (f Folder) SaveModels(s *recipe.State) error {
	return cmp.Or(export.WriteFile(f.Path(bestFile), s.Model(), export.Options{}),
		export.WriteFile(f.Path(lastFile), s.Last, export.Options{}))
}

func encode(s recipe.State) ([]byte, error) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, m := range models(&s) {
		if *m == nil {
			continue
		}
		data, err := export.Marshal(*m, export.Options{Checkpoint: true})
		if err != nil {
			return nil, err
		}
		entry, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // memory takes all
		_, _ = entry.Write(data)
		*m = nil
	}
	entry, _ := archive.CreateHeader(&zip.FileHeader{Name: stateEntry})
	err := errors.Join(gob.NewEncoder(entry).Encode(s), archive.Close())
	return file.Bytes(), err
}

// Load reads the checkpoint.
func (f Folder) Load() (*recipe.State, error) {
	s := &recipe.State{}
	archive, err := zip.OpenReader(f.Path(checkpointFile))
	if err == nil {
		defer archive.Close()
		err = decode(&archive.Reader, s)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s has no weights (%s: %w)", f, checkpointFile, fs.ErrNotExist)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", f.Path(checkpointFile), err)
	}
	return s, nil
}

func decode(archive *zip.Reader, s *recipe.State) error {
	for _, file := range archive.File {
		// Stored entries cannot be larger than the file.
		if file.Method != zip.Store {
			return fmt.Errorf("%q is compressed", file.Name)
		}
		data, err := fs.ReadFile(archive, file.Name)
		if m := models(s)[file.Name]; err == nil && m != nil {
			*m, err = export.Unmarshal(data)
		} else if err == nil && file.Name == stateEntry {
			err = gob.NewDecoder(bytes.NewReader(data)).Decode(s)
			// Format 1 counted pretrained layers, each of which is a stage.
			var old struct{ Pretrained int }
			if gob.NewDecoder(bytes.NewReader(data)).Decode(&old) == nil {
				s.Done = old.Pretrained
			}
		}
		if err != nil {
			return err
		}
	}
	if s.Last == nil || s.StartFilters == nil {
		return errors.New("a part is missing")
	}
	return nil
}
