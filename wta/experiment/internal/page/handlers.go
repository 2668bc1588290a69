package page

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"image/png"
	"net/http"
	"strconv"
	"time"

	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/desk"
)

func serveAsset(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, assets, "assets/"+cmp.Or(r.PathValue("name"), "page.html"))
}

// action holds the arguments of any verb.
type action struct {
	Sample int    `json:"sample"`
	Class  string `json:"class"`
	// Was is the class that the page shows the sample with, or the one to rename.
	Was   string `json:"was"`
	Alike []int  `json:"alike"`
}

// act answers with the new state, and only once the change is on disk.
func (s *Server) act(w http.ResponseWriter, r *http.Request, d *desk.Desk) (err error) {
	var a action
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&a); err != nil {
		return fmt.Errorf("the request cannot be read: %w", err)
	}
	switch verb := r.PathValue("verb"); verb {
	case "label":
		err = d.Label(a.Sample, a.Class, a.Was, a.Alike)
	case "skip":
		err = d.Skip(a.Sample)
	case "keep":
		err = d.Keep(a.Sample)
	case "add":
		err = d.Add(a.Class)
	case "rename":
		err = d.Rename(a.Was, a.Class)
	case "undo":
		err = d.Undo()
	case "finish":
		if _, err = d.Counts(); err == nil {
			defer s.finish()
		}
	default:
		err = fmt.Errorf("there is no action %q", verb)
	}
	if err == nil {
		s.serveState(w, r)
	}
	return err
}

func serveLabels(w http.ResponseWriter, r *http.Request, d *desk.Desk) error {
	list := d.Suspects
	if r.PathValue("list") == "latest" {
		list = d.Latest
	}
	samples, err := list()
	if err == nil {
		writeJSON(w, samples)
	}
	return err
}

// servePicture takes a sample's number, never a path, and sends its pixels, never its file.
func servePicture(w http.ResponseWriter, r *http.Request, d *desk.Desk) error {
	sample, err := strconv.Atoi(r.PathValue("sample"))
	if err != nil {
		return err
	}
	picture, err := d.Picture(sample, map[string]int{"small": 320, "large": 1280}[r.PathValue("size")])
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if size := picture.Bounds().Size(); max(size.X, size.Y) < 320 { // it will be enlarged, and JPEG's faults with it
		err = png.Encode(&content, picture)
	} else {
		err = jpeg.Encode(&content, picture, &jpeg.Options{Quality: 92})
	}
	return serveMedia(w, r, content.Bytes(), err)
}

func serveSound(w http.ResponseWriter, r *http.Request, d *desk.Desk) error {
	sample, err := strconv.Atoi(r.PathValue("sample"))
	if err != nil {
		return err
	}
	content, err := d.Sound(sample)
	return serveMedia(w, r, content, err)
}

func serveMedia(w http.ResponseWriter, r *http.Request, content []byte, err error) error {
	if err == nil {
		w.Header().Set("Cache-Control", "private, max-age=600") // so that the next card can be fetched ahead
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
	return err
}
