package dataset

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
)

// A name decides whether a file is read; its content decides how.
var (
	firstImageExtensions = []string{".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".jpe", ".jfif"}
	imageExtensions      = slices.Concat(firstImageExtensions,
		[]string{".heic", ".heif", ".hif", ".avif", ".ppm", ".pgm", ".pbm", ".pnm", ".pam", ".dib", ".mpo", ".btf"})
	soundExtensions = []string{".wav", ".wave", ".flac", ".mp3"}
	// unreadExtensions are of images and sounds in formats that have no reader here.
	unreadExtensions = []string{".jxl", ".jp2", ".j2k", ".psd", ".svg", ".ico", ".tga", ".exr", ".hdr", ".dcm",
		".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".ogg", ".opus", ".m4a", ".aac", ".aiff",
		".aif", ".wma"}
	// quietExtensions are of files that come with data sets, and need no note.
	quietExtensions = []string{".names", ".md", ".html", ".xml", ".yaml", ".yml", ".py", ".ipynb", ".pdf"}
	idxName         = regexp.MustCompile(`(^|[-._])(idx\d?|ubyte)([-._ ]|$)`)
	cifarName       = regexp.MustCompile(`^(data_batch_\d+|test_batch|(train|test))\.bin$`)
	documentName    = regexp.MustCompile(`^(readme|licen[cs]e|copying|citation)`)
)

// foundFiles is a listing, by kind of file.
type foundFiles struct {
	// media are the images or the sounds.
	media                                        []*files.File
	arrays, archives, tables, classLists, others []*files.File
}

func (l *loader) sortFiles(list []*files.File) foundFiles {
	var found foundFiles
	isSample := isImage
	if l.areSounds(list) {
		isSample = isSound
	}
	for _, f := range list {
		if isSheet(f) || l.opts.FirstDecoders && isImage(f) && !slices.Contains(firstImageExtensions, f.Ext()) {
			continue
		}
		if isSample(f) {
			found.media = append(found.media, f)
			continue
		}
		name := f.Bare()
		if classListName.MatchString(name) { // it may be a table instead
			found.classLists = append(found.classLists, f)
		}
		switch {
		case documentName.MatchString(name) && !isTable(f) && !f.IsArchive():
		case l.opts.FirstDecoders && (isTable(f) || isText(f)) && f.Ext() != ".csv" && f.Ext() != ".tsv":
		case isTable(f) || isText(f):
			found.tables = append(found.tables, f)
		case f.IsArchive():
			found.archives = append(found.archives, f)
		case slices.Contains(quietExtensions, f.Ext()):
		case isArray(f):
			found.arrays = append(found.arrays, f)
		default:
			found.others = append(found.others, f)
		}
	}
	return found
}

// areSounds reports whether the samples are the sounds and not the images. Where
// there are both, they are those that the model takes, or else the more numerous.
func (l *loader) areSounds(list []*files.File) bool {
	var images, sounds int
	for _, f := range list {
		if isImage(f) && !isSheet(f) {
			images++
		} else if isSound(f) {
			sounds++
		}
	}
	axes := len(l.opts.Shape)
	return sounds > 0 && (images == 0 || axes == 2 || axes == 0 && sounds > images)
}

// samplesOf reads each file as one sample.
func (l *loader) samplesOf(media []*files.File) samples {
	if l.areSounds(media) {
		return &soundSamples{loader: l, files: media}
	}
	return &imageSamples{loader: l, files: media}
}

func isSound(f *files.File) bool { return slices.Contains(soundExtensions, f.Ext()) }

// isSheet recognises the contact sheet that is written beside a table to fill in.
func isSheet(f *files.File) bool { return strings.HasSuffix(f.Path, ".sheet.png") }

func isMedia(f *files.File) bool { return isImage(f) || isSound(f) }

func isImage(f *files.File) bool { return slices.Contains(imageExtensions, f.Ext()) }

func isNPY(f *files.File) bool { return path.Ext(f.Bare()) == ".npy" }

func isArray(f *files.File) bool {
	return isNPY(f) || f.Ext() == ".npz" || idxName.MatchString(f.Bare()) || cifarName.MatchString(f.Bare())
}

// mediaAreStray reports whether the images or sounds are only a few illustrations
// beside the other files.
func (found foundFiles) mediaAreStray(others []*files.File) bool {
	const few = 10
	return len(found.media) == 0 || len(found.media) < few && totalSize(found.media) < totalSize(others)
}

func totalSize(list []*files.File) (total int64) {
	for _, f := range list {
		total += f.Size
	}
	return total
}

// split is the part of the data that a name assigns a sample to.
type split uint8

const (
	noSplit split = iota
	trainSplit
	valSplit
	testSplit
	unlabeledSplit
)

func (s split) String() string { return [...]string{"", "train", "val", "test", "unlabeled"}[s] }

func (s split) heldOut() bool { return s == valSplit || s == testSplit }

var splitWords = map[string]split{
	"train": trainSplit, "training": trainSplit, "trainset": trainSplit,
	"val": valSplit, "valid": valSplit, "validation": valSplit, "validate": valSplit, "valset": valSplit,
	"dev":  valSplit,
	"test": testSplit, "testing": testSplit, "testset": testSplit, "t10k": testSplit,
	"unlabeled": unlabeledSplit, "unlabelled": unlabeledSplit,
}

var (
	word       = regexp.MustCompile(`t10k|\p{Lu}?\p{Ll}+|\p{Lu}+|\pL+|\d+`)
	joinedWord = regexp.MustCompile(`(?i)^([xy]?)(train|test|valid|val)([xy]?)\b`) // as in Xtrain
)

// words returns the words and numbers of a name such as trainImages_2, in lower case.
func words(name string) []string {
	list := word.FindAllString(joinedWord.ReplaceAllString(name, "$1 $2 $3"), -1)
	for i := range list {
		list[i] = strings.ToLower(list[i])
	}
	return list
}

// splitInName returns the one split that a name mentions, and its other words.
func splitInName(name string) (found split, rest []string) {
	for _, word := range words(name) {
		switch named := splitWords[word]; {
		case named == noSplit:
			rest = append(rest, word)
		case found == noSplit || named == unlabeledSplit && found == trainSplit:
			found = named
		case found != named && (found != unlabeledSplit || named != trainSplit):
			return noSplit, words(name) // such as train_test_split
		}
	}
	return found, rest
}

// splitInPath returns the split that is mentioned nearest to the end of a path.
func splitInPath(name string) split {
	for _, part := range slices.Backward(strings.Split(name, "/")) {
		if found, _ := splitInName(part); found != noSplit {
			return found
		}
	}
	return noSplit
}
