package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/ndarray"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/internal/linalg"
)

// namedArray is an open array, with what its name says of it.
type namedArray struct {
	*ndarray.Array
	arrayName
	file *files.File
}

// openArrays opens the arrays in the files, and in those that are .npz archives.
func (l *loader) openArrays(list []*files.File) ([]*namedArray, error) {
	var arrays []*namedArray
	seen := map[string]bool{}
	for _, f := range list {
		name, members := readArrayName(f, nil), []*files.File{f}
		// Downloads often leave a file both packed and unpacked.
		if identity := fmt.Sprint(name.split, name.role, words(f.Bare())); idxName.MatchString(f.Bare()) && !isNPY(f) {
			if seen[identity] {
				continue
			}
			seen[identity] = true
		}
		if f.Ext() == ".npz" {
			var err error
			if members, err = l.files.Members(l.ctx, f); err != nil {
				return nil, err
			}
		}
		for _, member := range members {
			if member != f {
				name = readArrayName(f, member)
			}
			opened, err := l.openArray(member, name)
			if errors.Is(err, ndarray.ErrObjects) && member != f &&
				(name.role == unknownRole || name.role == classNamesRole) {
				l.note("ignored %s: %v", member.Name(), err)
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", member.Name(), err)
			}
			arrays = append(arrays, opened...)
		}
	}
	return arrays, nil
}

// openArray returns the array in a file, or the two in a CIFAR batch.
func (l *loader) openArray(f *files.File, name arrayName) ([]*namedArray, error) {
	content, err := l.files.Content(l.ctx, f)
	if err != nil {
		return nil, err
	}
	match := cifarName.FindStringSubmatch(f.Bare())
	if match == nil {
		array, err := ndarray.Open(content)
		if err != nil {
			return nil, err
		}
		return []*namedArray{{array, name, f}}, nil
	}
	labelBytes := 1
	if match[2] != "" { // CIFAR-100 has a coarse label too
		labelBytes = 2
	}
	images, labels, err := ndarray.CIFAR(content, labelBytes)
	named := func(role role) arrayName { return arrayName{split: name.split, role: role, group: f.Path} }
	return []*namedArray{{images, named(samplesRole), f}, {labels, named(labelsRole), f}}, err
}

// isOneSample reports whether a whole array, and not each row, is what the
// model takes.
func (l *loader) isOneSample(a *ndarray.Array) bool {
	if len(a.Shape) == 1 {
		return true
	}
	fits := func(row []int) bool {
		axes, err := readAxes(row, l.opts)
		return err == nil && slices.Equal(axes.shape, l.opts.Shape)
	}
	return !fits(a.Shape[1:]) && fits(a.Shape)
}

func arrayStack(a *ndarray.Array, f *files.File) *stack {
	name := f.Name()
	return &stack{
		name: name, length: a.Len(), rowShape: a.Shape[1:], uint8: a.IsUint8(),
		read: func(rows []int, dst []float32) error {
			if err := a.Read(rows, dst); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		},
		file:    func(int) *files.File { return f },
		rowName: func(row int) string { return name + "#" + strconv.Itoa(row) },
	}
}

// fileStack reads one sample from each .npy file. All must have one shape.
func fileStack(list []*files.File) (*stack, error) {
	open := func(f *files.File, content *bytes.Buffer) (*ndarray.Array, error) {
		if f.Size > maxImageFile {
			return nil, fmt.Errorf("%s is too large for one sample", f.Name())
		}
		if err := f.ReadInto(content); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name(), err)
		}
		a, err := ndarray.Open(io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, int64(content.Len())))
		if err == nil && a.Len() == 0 {
			err = errors.New("the array is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name(), err)
		}
		return a, nil
	}
	first, err := open(list[0], new(bytes.Buffer))
	if err != nil {
		return nil, err
	}
	shape, size := first.Shape, graph.Size(first.Shape)
	read := func(rows []int, dst []float32) error {
		var content bytes.Buffer
		for i, row := range rows {
			a, err := open(list[row], &content)
			if err != nil {
				return err
			}
			if !slices.Equal(a.Shape, shape) {
				return fmt.Errorf("%s has the shape %s, but %s has %s", list[row].Name(), graph.FormatShape(a.Shape),
					list[0].Name(), graph.FormatShape(shape))
			}
			if err := a.AsRow().Read([]int{0}, dst[i*size:]); err != nil {
				return fmt.Errorf("%s: %w", list[row].Name(), err)
			}
		}
		return nil
	}
	return &stack{
		name: list[0].Name(), length: len(list), rowShape: shape, read: read,
		file: func(row int) *files.File { return list[row] }, rowName: files.Namer(list),
	}, nil
}

// haveOneSampleEach reports whether .npy files lie as image files would: in
// class folders, with a table, or in a crowd, and without arrays of labels.
func haveOneSampleEach(found foundFiles) bool {
	const crowd = 32
	folders, named := map[string]bool{}, 0
	for _, f := range found.arrays {
		if !isNPY(f) {
			return false
		}
		if dir := path.Base(path.Dir(f.Place())); splitWords[dir] == noSplit {
			folders[dir] = true
		}
		if readArrayName(f, nil).role == labelsRole {
			named++
		}
	}
	n := len(found.arrays)
	return 4*named < n && (len(folders) > 1 || n > crowd || slices.ContainsFunc(found.tables, isTable) && n > 3)
}

// catalogueArrays gives splits and labels to the rows of arrays.
func (l *loader) catalogueArrays(found foundFiles) (*catalogue, error) {
	samples := &arraySamples{loader: l}
	if haveOneSampleEach(found) {
		each, err := fileStack(found.arrays)
		if err != nil {
			return nil, err
		}
		l.note("each of the %d .npy files is read as one sample", each.length)
		samples.add(each)
		samples.costly = areCostly(found.arrays, linalg.Indices(each.length))
		return l.catalogueFiles(found.arrays, found, samples)
	}
	l.noteIgnored(slices.DeleteFunc(found.tables, isText), "table", " beside the arrays")
	arrays, err := l.openArrays(found.arrays)
	if err != nil {
		return nil, err
	}
	pairs, err := l.pairArrays(arrays)
	if err != nil {
		return nil, err
	}
	c := &catalogue{samples: samples}
	if c.listed, err = classNames(arrays); err != nil {
		return nil, err
	}
	for _, p := range pairs {
		if p.labels == nil && l.isOneSample(p.samples.Array) {
			p.samples.Array = p.samples.AsRow()
		}
		texts, err := p.readLabels()
		if err != nil {
			return nil, err
		}
		c.entries = slices.Grow(c.entries, len(texts))
		for _, text := range texts {
			c.entries = append(c.entries, entry{label: text, split: p.samples.split})
		}
		samples.add(arrayStack(p.samples.Array, p.samples.file))
	}
	return c, nil
}
