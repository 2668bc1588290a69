package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func mustReadFiles(t *testing.T, opts Options, paths ...string) *Set {
	t.Helper()
	data, err := ReadFiles(t.Context(), paths, opts)
	if err != nil {
		t.Fatal(err)
	}
	return data.Unlabeled
}

func TestImagesMatchTheManualsPillowCode(t *testing.T) {
	dir := t.TempDir()
	testenv.Python(t, "data_fixtures.py", "images", dir, testenv.Testdata("..", "docs", "data.md"))
	wants, _ := filepath.Glob(filepath.Join(dir, "*.want"))
	if len(wants) == 0 {
		t.Fatal("no images were written")
	}
	for _, name := range wants {
		t.Run(filepath.Base(name), func(t *testing.T) {
			stem, shape := strings.TrimSuffix(name, ".want"), make([]int, 3)
			raw, err := os.ReadFile(name)
			if _, scanErr := fmt.Sscanf(filepath.Ext(stem), ".%dx%dx%d", &shape[0], &shape[1], &shape[2]); err != nil ||
				scanErr != nil {
				t.Fatal(err, scanErr)
			}
			got := values(t, mustReadFiles(t, Options{Shape: shape}, strings.TrimSuffix(stem, filepath.Ext(stem))))
			var worst, mean float64
			for i := range got {
				gap := 255 * math.Abs(float64(got[i]-math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))))
				worst, mean = max(worst, gap), mean+gap/float64(len(got))
			}
			allowed := 2.01
			if strings.Contains(filepath.Base(name), "deep") {
				allowed = 0.01
			} else if strings.Contains(filepath.Base(name), ".webp") {
				allowed = 4.01
			}
			if !(worst < allowed && mean < 0.6) {
				t.Errorf("differs by up to %.2f levels, %.2f on average", worst, mean)
			}
		})
	}
}

func TestPhonePhotographIsUpright(t *testing.T) {
	// The left half as stored, which is white, is the top half upright.
	stored := image.NewGray(image.Rect(0, 0, 16, 8))
	for i := range stored.Pix {
		stored.Pix[i] = byte(255 * (1 - i%16/8))
	}
	var plain bytes.Buffer
	if err := jpeg.Encode(&plain, stored, &jpeg.Options{Quality: 100}); err != nil {
		t.Fatal(err)
	}
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08" +
		"\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	set := mustOpen(t, fixture.Files{"a.jpg": slices.Insert(plain.Bytes(), 2, []byte(exif)...)}.Write(t),
		Options{}).Unlabeled
	want := slices.Concat(slices.Repeat([]float32{1}, 64), make([]float32, 64))
	if got := values(t, set); !slices.Equal(set.Shape, []int{1, 16, 8}) || !slices.Equal(got, want) {
		t.Errorf("got %v of shape %v", got, set.Shape)
	}
}

func TestFirstDecodersAreGos(t *testing.T) {
	var file bytes.Buffer
	grey := &image.Gray{Pix: fixture.Scene(8, 32).Pix, Stride: 32, Rect: image.Rect(0, 0, 32, 32)}
	if err := jpeg.Encode(&file, grey, nil); err != nil {
		t.Fatal(err)
	}
	dir := fixture.Files{"a.jpg": file.Bytes(), "b.pgm": []byte("P2 1 1 9 9")}.Write(t)
	decoded, _ := jpeg.Decode(&file)
	want := make([]float32, 32*32)
	kernel.ToUnit(want, decoded.(*image.Gray).Pix)
	if got := values(t, mustOpen(t, dir, Options{FirstDecoders: true}).Unlabeled); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestInkOnTransparencyIsVisible(t *testing.T) {
	for ink, want := range map[color.Color][]float32{color.Black: {0, 1}, color.White: {1, 0}} {
		drawing := image.NewNRGBA(image.Rect(0, 0, 2, 1))
		drawing.Set(0, 0, ink)
		set := mustOpen(t, fixture.Files{"a.png": fixture.PNG(drawing)}.Write(t),
			Options{Shape: []int{1, 1, 2}}).Unlabeled
		if got := values(t, set); !slices.Equal(got, want) {
			t.Errorf("ink %v gives %v, want %v", ink, got, want)
		}
	}
}

func TestWorkingSize(t *testing.T) {
	colour := fixture.PNG(image.NewRGBA(image.Rect(0, 0, 28, 20)))
	for _, c := range []struct {
		files fixture.Files
		size  int
		want  []int
	}{
		{fixture.Files{"a.png": fixture.Grey(28, 20, 0)}, 0, []int{1, 20, 28}},
		{fixture.Files{"a.png": fixture.Grey(28, 20, 0), "b.png": colour}, 0, []int{3, 20, 28}},
		{fixture.Files{"a.png": fixture.Grey(640, 480, 0)}, 0, []int{1, 64, 64}},
		{fixture.Files{"a.png": fixture.Grey(640, 480, 0)}, 9, []int{1, 9, 9}},
		{fixture.Files{"a.png": fixture.Grey(9, 9, 0), "b.png": fixture.Grey(10, 40, 0),
			"c.png": fixture.Grey(50, 50, 0)}, 0, []int{1, 20, 20}},
		{fixture.Files{"train/a.png": fixture.Grey(8, 8, 0), "test/x/a.png": colour}, 0, []int{1, 8, 8}},
	} {
		if got := mustOpen(t, c.files.Write(t), Options{Size: c.size}).Unlabeled.Shape; !slices.Equal(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestDamagedImages(t *testing.T) {
	sound := fixture.Grey(4, 4, 7)
	archive := func(damaged int) string {
		files := fixture.Files{}
		for i := range 2000 {
			files[fmt.Sprintf("c%d/%04d.png", i%2, i)] = sound
			if i < damaged {
				files[fmt.Sprintf("c%d/%04d.png", i%2, i)] = sound[:25*(i%3)]
			}
		}
		return fixture.Files{"a.tar": files.Tar()}.Write(t)
	}
	few := archive(3)
	for range 2 { // the second time from the cache
		data := mustOpen(t, few, Options{})
		if got := data.Train.ClassCounts(); !slices.Equal(got, []int{998, 999}) {
			t.Errorf("the classes have %v images", got)
		}
		wantParts(t, strings.Join(data.Notes, "\n"), "skipped 3 images", "0000.png (the file is empty)", "0001.png",
			"0002.png")
	}
	_, err := Open(t.Context(), archive(200), Options{})
	wantError(t, err, "cannot be read", "0000.png")
}

func TestLyingHeadersAreRefused(t *testing.T) {
	for side, want := range map[uint32]string{40000: "past the limit", 16000: "more than a file of"} {
		file := fixture.Grey(1, 1, 0)
		binary.BigEndian.PutUint32(file[16:], side)
		binary.BigEndian.PutUint32(file[20:], side)
		binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
		_, err := Open(t.Context(), fixture.Files{"a.png": file}.Write(t), Options{})
		wantError(t, err, "a.png", want)
	}
}

func TestReadFilesPreparesAsTrainingDid(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 31, 17))
	for i := range noise.Pix {
		noise.Pix[i] = byte(i*i) | byte(255*(i%4/3))
	}
	dir := fixture.Files{"p/a.png": fixture.PNG(noise), "q/b.png": fixture.Grey(3, 3, 9),
		"bad.txt": []byte("text")}.Write(t)
	train := mustOpen(t, dir, Options{Size: 8}).Train
	opts := Options{Shape: train.Shape}
	read := mustReadFiles(t, opts, filepath.Join(dir, "q"), filepath.Join(dir, "p", "a.png"))
	if !slices.Equal(values(t, read), values(t, train.Subset([]int{1, 0}))) || read.Name(1) != train.Name(0) {
		t.Errorf("%s differs from %s", read.Name(1), train.Name(0))
	}
	data, err := ReadFiles(t.Context(), []string{filepath.Join(dir, "p"), filepath.Join(dir, "bad.txt")}, opts)
	if err != nil || len(data.Unread) != 1 || data.Unread[0].After != 1 {
		t.Fatal(data, err)
	}
	wantParts(t, data.Unread[0].String(), "bad.txt", "not an image")
}

func TestPreviewKeepsProportionsAndNeverEnlarges(t *testing.T) {
	path := filepath.Join(fixture.Files{"a.png": fixture.Grey(40, 20, 77)}.Write(t), "a.png")
	for side, want := range map[int]image.Point{10: {10, 5}, 100: {40, 20}} {
		preview, err := Preview(path, side)
		if err != nil {
			t.Fatal(err)
		}
		if preview.Bounds().Size() != want || preview.At(3, 3) != (color.RGBA{77, 77, 77, 255}) {
			t.Errorf("side %d gives %v of %v", side, preview.Bounds(), preview.At(3, 3))
		}
	}
}
