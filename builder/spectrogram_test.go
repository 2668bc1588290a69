package builder

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/wtaonnx/wtaonnx/internal/testenv"
)

func compileSpectrogram(t testing.TB, rate, length int) *Network {
	m, err := Build([]Layer{Spectrogram{}, Dense{}},
		Options{Shape: []int{1, length}, Rate: rate, Classes: []string{"a", "b"}})
	if err != nil {
		t.Fatal(err)
	}
	network, err := Compile(m, RunOptions{Threads: 1, Value: "spectrogram1.scaled.out"})
	if err != nil {
		t.Fatal(err)
	}
	return network
}

// chirp rises through all frequencies, over faint noise.
func chirp(length int, gain float64) []float32 {
	sound, random := make([]float32, length), rand.New(rand.NewPCG(1, 2))
	for i := range sound {
		sound[i] = float32(gain * (math.Sin(math.Pi*float64(i*i)/float64(2*length)) + random.NormFloat64()/100))
	}
	return sound
}

func TestSpectrogramAgreesWithAnFFTAtAnyLoudness(t *testing.T) {
	const rate, hop, bands, frames = 8000, 100, 32, 19
	sound, triangles := chirp(2050, 1), melMatrix(hop, bands, rate).Floats
	power := make([]float64, bands*frames)
	for f := range frames {
		frame := make([]float64, 2*hop)
		for i := range frame {
			frame[i] = float64(sound[f*hop+i]) * math.Pow(math.Sin(math.Pi*float64(i)/(2*hop)), 2)
		}
		for k, c := range fourier.NewFFT(2*hop).Coefficients(nil, frame)[1:] {
			for b := range bands {
				power[b*frames+f] += (real(c)*real(c) + imag(c)*imag(c)) * float64(triangles[2*k*bands+b])
			}
		}
	}
	want, peak := make([]float32, len(power)), slices.Max(power)
	for i := range want {
		want[i] = float32(math.Log10(1+1e6*power[i]/peak) / 6)
	}
	for gain, want := range map[float64][]float32{1: want, 1e-4: want, 3e4: want, 0: make([]float32, len(want))} {
		got, err := compileSpectrogram(t, rate, len(sound)).Run(t.Context(), chirp(len(sound), gain))
		if err != nil {
			t.Fatal(err)
		}
		if err := testenv.Close(got, want, 1e-4); err != nil && (gain != 0 || !slices.Equal(got, want)) {
			t.Errorf("at a gain of %g: %v", gain, err)
		}
	}
}

func TestEveryBandHearsItsOwnPitch(t *testing.T) {
	const bands = 32
	network := compileSpectrogram(t, 8000, 200)
	for band := range bands {
		sound, pitch := make([]float32, 200), hertz(mel(4000)*float64(band+1)/(bands+1))
		for i := range sound {
			sound[i] = float32(math.Sin(2 * math.Pi * pitch * float64(i) / 8000))
		}
		got, err := network.Run(t.Context(), sound)
		if loudest := slices.Index(got, slices.Max(got)); err != nil || loudest != band {
			t.Errorf("%.0f Hz lies in band %d, not %d (%v)", pitch, loudest, band, err)
		}
	}
}

func BenchmarkSpectrogram(b *testing.B) {
	for name, size := range map[string][2]int{"word": {8000, 6000}, "five seconds": {16000, 80000}} {
		b.Run(name, func(b *testing.B) {
			network, batch := compileSpectrogram(b, size[0], size[1]), slices.Repeat(chirp(size[1], 1), 32)
			for b.Loop() {
				if _, err := network.Run(b.Context(), batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(32*b.N), "µs/sound")
		})
	}
}
