package dataset

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
)

func tone(rate int, hertz, seconds float64) []byte {
	return fixture.WAV(rate, fixture.Tone(rate, hertz, seconds))
}

func TestTheDataDecidesRateAndLength(t *testing.T) {
	silence := make([]float32, 3*8000)
	for name, c := range map[string]struct {
		a, b         []byte
		rate, length int
	}{
		"a low rate stays":    {tone(8000, 400, 0.3), tone(8000, 900, 0.6), 8000, 6000},
		"the lower rate wins": {tone(48000, 400, 1), tone(11025, 900, 1), 11025, 11025},
		"speech needs 16 kHz": {tone(44100, 400, 0.2), tone(48000, 900, 0.1), 16000, 4000},
		"bats need more":      {tone(250000, 25000, 0.2), tone(250000, 45000, 0.2), 128000, 32000},
		"long sounds are cut": {tone(8000, 400, 30), tone(8000, 900, 1), 8000, 40000},
		"silence is left out": {fixture.WAV(8000, slices.Concat(silence, fixture.Tone(8000, 400, 0.4), silence)),
			tone(8000, 900, 0.2), 8000, 4000},
	} {
		set := mustOpen(t, fixture.Files{"a/1.wav": c.a, "b/1.WAV": c.b}.Write(t), Options{}).Train
		if set.Rate != c.rate || !slices.Equal(set.Shape, []int{1, c.length}) || !set.Signal || set.Len() != 2 {
			t.Fatalf("%s: %d samples of %v at %d Hz", name, set.Len(), set.Shape, set.Rate)
		}
		for sample := range slices.Chunk(values(t, set), c.length) {
			if peak := slices.Max(sample[c.length/2:][:100]); math.Abs(float64(peak)-0.5) > 0.02 {
				t.Errorf("%s: the middle reaches %g, not 0.5", name, peak)
			}
		}
	}
}

func TestSoundsLieWhereImagesDo(t *testing.T) {
	low, high := tone(8000, 400, 0.2), tone(8000, 900, 0.2)
	for name, files := range map[string]fixture.Files{
		"folders": {"low/1.wav": low, "high/2.wav": high, "cover.png": fixture.Grey(4, 4, 1)},
		"table":   {"1.wav": low, "2.wav": high, "t.csv": []byte("file,label\n1,low\n2.wav,high\n")},
		"archive": {"a.zip": fixture.Files{"low/1.wav": low, "high/2.wav": high}.Zip()},
		"shard": {"a.tar": fixture.Files{"1.wav": low, "1.cls": []byte("low"), "2.wav": high,
			"2.cls": []byte("high")}.Tar()},
	} {
		set := mustOpen(t, files.Write(t), Options{}).Train
		if got := fmt.Sprint(set.Classes, set.ClassCounts(), set.Rate); got != "[high low] [1 1] 8000" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestSoundsFitAModel(t *testing.T) {
	folder := fixture.Files{"1.wav": tone(8000, 400, 0.25), "2.wav": tone(44100, 400, 0.25),
		"3.mp3": []byte("this is no sound at all")}.Write(t)
	data, err := ReadFiles(t.Context(), []string{folder}, Options{Shape: []int{1, 4000}, Rate: 16000})
	if err != nil {
		t.Fatal(err)
	}
	wantParts(t, fmt.Sprint(data.Unread), "3.mp3", "not a WAV, FLAC or MP3 file")
	all, want := values(t, data.Unlabeled), fixture.Tone(16000, 400, 0.25)
	for i := 500; i < 3500; i++ {
		if max(math.Abs(float64(all[i]-want[i])), math.Abs(float64(all[4000+i]-want[i]))) > 1e-3 {
			t.Fatalf("sample %d is %g and %g, want %g", i, all[i], all[4000+i], want[i])
		}
	}
	_, err = ReadFiles(t.Context(), []string{filepath.Join(folder, "1.wav")}, Options{Shape: []int{3, 8, 8}})
	wantError(t, err, "3×8×8", "a sound has one channel")
}
