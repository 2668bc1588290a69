package dataset

import (
	"errors"
	"io"
)

// Data is what [Open] found. A set is nil where the data has none. All sets
// have one shape and share their classes.
type Data struct {
	// Train holds the labelled training samples, Unlabeled the others.
	Train, Val, Test, Unlabeled *Set
	// Notes are things to tell the user, such as skipped files or the size chosen.
	Notes []string

	files []io.Closer
}

// Pool returns the training and the unlabelled samples, without labels: all
// that pretraining may see. It is nil if there are none.
func (d *Data) Pool() *Set {
	if d.Train == nil {
		return d.Unlabeled
	}
	return d.Train.WithoutLabels().Join(d.Unlabeled)
}

// Close releases the files from which data larger than memory is read.
func (d *Data) Close() error {
	var err error
	for _, file := range d.files {
		err = errors.Join(err, file.Close())
	}
	d.files = nil
	return err
}
