package sound

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/fixture"
	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

// distance returns the power of the difference away from the ends, in decibels below a tone's.
func distance(got, want []float32) float64 {
	var sum float64
	n := min(len(got), len(want))
	for i := n / 4; i < 3*n/4; i++ {
		sum += square(got[i] - want[i])
	}
	return -10 * math.Log10(sum/float64(n/2)*8)
}

func TestDecodeAgreesWithSoX(t *testing.T) {
	folder := t.TempDir()
	sox := func(args string) []byte {
		cmd := exec.CommandContext(t.Context(), testenv.Require(t, "WTAONNX_SOX"), strings.Fields("-R -V1 "+args)...)
		cmd.Dir, cmd.Stderr = folder, t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("sox %s: %v", args, err)
		}
		return out
	}
	for _, format := range []string{
		"-r 8000 -b 8 a.wav", "-r 44100 -b 16 -c 2 a.wav", "-r 96000 -b 24 -c 6 a.wav", "-r 22050 -b 32 a.wav",
		"-r 48000 -e float -b 32 a.wav", "-r 48000 -e float -b 64 a.wav", "-r 8000 -e u-law a.wav",
		"-r 8000 -e a-law a.wav", "-r 8000 -b 8 a.flac", "-r 24000 -b 16 a.flac", "-r 176400 -b 24 -c 3 a.flac",
		"-r 44100 -c 2 a.mp3", "-r 48000 -C -4.2 a.mp3", "-r 32000 a.mp3", "-r 24000 -c 2 a.mp3",
		"-r 16000 a.mp3", "-r 12000 a.mp3", "-r 11025 -c 2 a.mp3", "-r 8000 a.mp3",
	} {
		name := format[strings.LastIndex(format, " ")+1:]
		sox("-c 1 -n " + format + " synth 1 sine 100-1500 sine 300 sine 700 vol 0.5")
		want, err := Decode(bytes.NewReader(sox(name+" -c 1 -e float -b 32 -t wav -")), 10)
		if err != nil {
			t.Fatal(err)
		}
		file, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(format, "-C -") { // a variable rate brings a tag that states the delay, which SoX ignores
			const frame, delay = 1152, 576 + 529
			want.Samples = want.Samples[frame+delay:][:want.Rate]
			removeMean(want.Samples)
		}
		got, err := Decode(bytes.NewReader(file), 10)
		if err != nil {
			t.Errorf("%s: %v", format, err)
		} else if d := distance(got.Samples, want.Samples); got.Rate != want.Rate || d < 55 ||
			math.Abs(got.Seconds()-1) > 0.25 || got.Power() < 0.01 {
			t.Errorf("%s: %g s at %d Hz, which agree to %.0f dB", format, got.Seconds(), got.Rate, d)
		}
	}
}

func TestDecodeKeepsWhatACutFileHas(t *testing.T) {
	tone := fixture.Tone(8000, 400, 1)
	file := fixture.WAV(8000, tone)
	clip, err := Decode(bytes.NewReader(file[:len(file)-8001]), 10)
	if err != nil || len(clip.Samples) != 3999 || distance(clip.Samples, tone) < 70 {
		t.Errorf("got %d samples and %v", len(clip.Samples), err)
	}
}

func TestDecodeNamesWhatItCannotRead(t *testing.T) {
	adpcm := fixture.WAV(8000, fixture.Tone(8000, 400, 0.01))
	adpcm[20] = 0x11
	for cause, file := range map[string]string{"not PCM": string(adpcm),
		"no MP3 frame": "\x00\x00\xff\xe3\x18\xc4" + strings.Repeat("\x00", 100)} {
		if _, err := Decode(strings.NewReader(file), 1); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestResampleKeepsTonesAndFoldsNoneBack(t *testing.T) {
	rates := rapid.SampledFrom([]int{8000, 11025, 16000, 22050, 44100, 44101, 48000, 192000})
	rapid.Check(t, func(t *rapid.T) {
		from, to := rates.Draw(t, "from"), rates.Draw(t, "to")
		nyquist := float64(min(from, to)) / 2
		hertz := nyquist * rapid.Float64Range(0.01, 0.86).Draw(t, "share")
		got := Clip{from, fixture.Tone(from, hertz, 0.05)}.Resample(to)
		if d := distance(got.Samples, fixture.Tone(to, hertz, 0.05)); d < 60 {
			t.Errorf("a tone of %g Hz agrees to %.0f dB", hertz, d)
		}
		if hertz = 1.05*nyquist + hertz; hertz < float64(from)/2 {
			got = Clip{from, fixture.Tone(from, hertz, 0.05)}.Resample(to)
			if d := distance(got.Samples, make([]float32, len(got.Samples))); d < 70 {
				t.Errorf("a tone of %g Hz is damped by %.0f dB", hertz, d)
			}
		}
	})
}

func TestFit(t *testing.T) {
	for _, c := range [][2][]float32{
		{{1, 2, 3, 4, 5}, {1, 2, 3, 4, 5}},
		{{1}, {0, 0, 1, 0, 0}},
		{{9, 1, 1, 1}, {0, 9, 1, 1, 1}},
		{{1, 0, 0, 0, 0, 0, 0, 1, 9, 1, 0, 0, 0}, {0, 1, 9, 1, 0}},
		{{1, 0, 0, 0, 0, 0, 9}, {0, 0, 0, 0, 9}},
		{{0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}},
	} {
		got := []float32{7, 7, 7, 7, 7}
		if (Clip{8000, c[0]}).Fit(got); !slices.Equal(got, c[1]) {
			t.Errorf("%v became %v, want %v", c[0], got, c[1])
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(fixture.WAV(8000, fixture.Tone(8000, 400, 0.01)))
	f.Add([]byte("ID3\x03\x00\x00\x00\x00\x00\x01x\x00\xff\xfb\x10\xc0" + strings.Repeat("\x00", 100)))
	f.Add([]byte("fLaC\x80\x00\x00\x22\x00\x10\x00\x10\x00\x00\x00\x00\x00\x00\x01\xf4\x00\xf0" +
		strings.Repeat("\x00", 20) + "\xff\xf8\x60\x08\x00\x0f"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if clip, err := Decode(bytes.NewReader(file), 1); err == nil {
			window := make([]float32, 100)
			clip.Audible().Resample(8000).Fit(window)
			if power := (Clip{8000, window}).Power(); !(power < 100) {
				t.Errorf("the power is %g", power)
			}
		}
	})
}
