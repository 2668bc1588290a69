package experiment

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/internal/atomicfile"
	"github.com/wtaonnx/wtaonnx/wta/embedding"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// EmbedOptions are the settings of [Embed]. The zero value works.
type EmbedOptions struct {
	// Out is the .npy file to write, if any.
	Out string
	// Force replaces a file that Embed did not write.
	Force bool
	ModelOptions
}

// Embeddings is the outcome of [Embed].
type Embeddings struct {
	// Matrix has a row for each of Files.
	embedding.Matrix
	Files []string
	// Unread lists the files that cannot be read, and so have no row.
	Unread []dataset.Unread
}

// NamesFile returns the path of the text file that names the rows of an array from [Embed], one a line.
func NamesFile(array string) string {
	return strings.TrimSuffix(array, filepath.Ext(array)) + ".files.txt"
}

// Embed returns what a classifier's head receives for each file, or else the model's output. A map
// is averaged over its positions. It takes what [Predict] takes.
func Embed(ctx context.Context, model string, files []string, opts EmbedOptions) (*Embeddings, error) {
	if err := opts.checkOut(files); err != nil {
		return nil, err
	}
	m, err := opts.openModel(model)
	if err != nil {
		return nil, err
	}
	features, err := embedding.Of(m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	var open closers
	defer open.close()
	data, err := open.files(ctx, files, m, opts.ModelOptions)
	if err != nil {
		return nil, err
	}
	e := &Embeddings{Unread: data.Unread}
	for i := range data.Unlabeled.Len() {
		e.Files = append(e.Files, data.Unlabeled.Name(i))
	}
	e.Matrix, err = embedding.Env{Threads: opts.Threads}.Run(ctx, m, features.Value, data.Unlabeled,
		features.Pool(embedding.Pooling{Down: true, Across: true}))
	if err == nil && opts.Out != "" && e.Rows > 0 {
		err = e.write(opts.Out)
	}
	return e, err
}

// checkOut keeps Embed from replacing a user's own files. Its own come as a pair.
func (o EmbedOptions) checkOut(inputs []string) error {
	if o.Out == "" {
		return nil
	}
	_, noFolder := os.Stat(filepath.Dir(o.Out))
	_, noArray := os.Stat(o.Out)
	_, noNames := os.Stat(NamesFile(o.Out))
	switch {
	case filepath.Ext(o.Out) != ".npy":
		return usage.Errorf("%s is to hold a NumPy array, so its name must end in .npy", o.Out)
	case slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, o.Out) }):
		return usage.Errorf("%s is an input, and those are never changed: name another file", o.Out)
	case noFolder != nil:
		return fmt.Errorf("%s cannot be written: %w", o.Out, noFolder)
	case o.Force || (noArray == nil) == (noNames == nil):
		return nil
	}
	alone := o.Out
	if noArray != nil {
		alone = NamesFile(o.Out)
	}
	return fmt.Errorf("%s exists, and wtaonnx did not write it: name another file, or replace it with --force", alone)
}

// write saves the rows in version 1.0 of NumPy's format, whose header fills blocks of 64 bytes.
func (e *Embeddings) write(path string) error {
	const magic, headerEnd = "\x93NUMPY\x01\x00", 128
	const length = headerEnd - len(magic) - 2
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d)}", e.Rows, e.Cols)
	array := fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(magic), uint16(length)), "%-*s\n", length-1, header)
	array, _ = binary.Append(array, binary.LittleEndian, e.Data) // floats always can be
	if err := atomicfile.Write(path, array); err != nil {
		return err
	}
	var names bytes.Buffer
	oneLine := strings.NewReplacer("\n", `\n`, "\r", `\r`)
	for _, name := range e.Files {
		fmt.Fprintln(&names, oneLine.Replace(name))
	}
	return atomicfile.Write(NamesFile(path), names.Bytes())
}
