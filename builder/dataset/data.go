package dataset

import (
	"errors"
	"fmt"
	"io"
)

// Data is what [Open] found. A set is nil where the data has none. All sets
// have one shape and share their classes.
type Data struct {
	// Train holds the labelled training samples, Unlabeled the others.
	Train, Val, Test, Unlabeled *Set
	// Notes are things to tell the user, such as skipped files or the size chosen.
	Notes []string
	// Unread lists the files for which [ReadFiles] has no sample.
	Unread []Unread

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

// Unread is a file that cannot be read.
type Unread struct {
	Name, Cause string
	// After is the number of samples that precede it.
	After int
}

func (u Unread) String() string { return fmt.Sprintf("%s (%s)", u.Name, u.Cause) }
