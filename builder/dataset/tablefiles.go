package dataset

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sheet"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/table"
)

var (
	tableExtensions = []string{".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".parquet"}
	// textExtensions are of files that are tables only sometimes.
	textExtensions = []string{".txt", ".lst", ".json"}
	// tableWord matches the words, besides splits, of a name that announces a table, such as val_annotations.
	tableWord = regexp.MustCompile(`^(labels?|class(es)?|list|annotations?|gt|files?|images?|metadata|trainval|\d+)$`)
)

func isTable(f *files.File) bool { return slices.Contains(tableExtensions, path.Ext(f.Bare())) }

func isText(f *files.File) bool { return slices.Contains(textExtensions, f.Ext()) }

// isDoubtful reports whether nothing in a file's name says that it is a table.
func (l *loader) isDoubtful(f *files.File) bool {
	_, rest := splitInName(stem(f))
	return f != l.table && isText(f) &&
		slices.ContainsFunc(rest, func(word string) bool { return !tableWord.MatchString(word) })
}

// isSubmission recognises a competition's blank answers.
func (l *loader) isSubmission(f *files.File) bool {
	return f != l.table && strings.Contains(f.Bare(), "submission")
}

func stem(f *files.File) string { return strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path)) }

// withoutSidecars drops the texts that each go with one sample, such as captions and boxes.
func withoutSidecars(tables []*files.File, samples *table.Index) []*files.File {
	isSidecar := func(f *files.File) bool { return isText(f) && samples.Has(stem(f)) }
	kept := slices.DeleteFunc(slices.Clone(tables), isSidecar)
	if len(tables)-len(kept) < 3 { // labels.txt may lie beside labels.jpg
		return tables
	}
	return kept
}

// withContent calls use with a file's content, unpacked if need be.
func (l *loader) withContent(f *files.File, use func(*io.SectionReader) error) error {
	reader := files.Reader{Unpack: l.store.unpack}
	defer reader.Close()
	content, err := reader.Content(l.ctx, f)
	if err == nil {
		err = use(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name(), err)
	}
	return nil
}

func (l *loader) sheets(f *files.File) (sheets []sheet.Sheet, err error) {
	err = l.withContent(f, func(content *io.SectionReader) error {
		sheets, err = sheet.Read(f.Path, content)
		return err
	})
	return sheets, err
}

// embedded lists the images and sounds within Parquet tables, whose rows then name them.
func (l *loader) embedded(tables []*files.File) (all []*files.File, err error) {
	for _, f := range tables {
		if f.Ext() != ".parquet" {
			continue
		}
		var archive *io.SectionReader
		err := l.withContent(f, func(content *io.SectionReader) error {
			embeds, err := sheet.EmbedsFiles(content)
			if !embeds {
				return err
			}
			stream, writer := io.Pipe()
			defer stream.Close()
			archive, err = l.store.unpack(f.Part("embedded"), func() (io.Reader, error) {
				go func() { writer.CloseWithError(l.writeEmbedded(writer, f, content)) }()
				return stream, nil
			})
			return err
		})
		if err != nil {
			return nil, err
		}
		if archive != nil {
			members, err := files.ListArchive(l.ctx, f, archive)
			if err != nil {
				return nil, err
			}
			all = append(all, members...)
		}
	}
	return all, nil
}

// writeEmbedded writes a table's files as a tar archive, in which each can be read alone.
func (l *loader) writeEmbedded(w io.Writer, f *files.File, content *io.SectionReader) error {
	archive := tar.NewWriter(w)
	err := sheet.EachEmbedded(f.Path, content, func(name string, file []byte) error {
		header := &tar.Header{Name: name + extensionFor(file), Size: int64(len(file))}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(file)
		return cmp.Or(err, l.ctx.Err())
	})
	return cmp.Or(err, archive.Close())
}

// extensionFor need only tell sounds from images, since the content picks the decoder.
func extensionFor(file []byte) string {
	switch kind := http.DetectContentType(file); {
	case bytes.HasPrefix(file, []byte("fLaC")):
		return ".flac"
	case kind == "audio/mpeg" || len(file) > 1 && file[0] == 0xff && file[1] >= 0xe0:
		return ".mp3"
	case kind == "audio/wave":
		return ".wav"
	case kind == "image/jpeg":
		return ".jpg"
	}
	return ".png"
}
