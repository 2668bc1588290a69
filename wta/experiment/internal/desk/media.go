package desk

import (
	"cmp"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"

	"github.com/wtaonnx/wtaonnx/builder/dataset"
)

// Picture returns a sample's image with no side longer than the given one, or a sound's spectrogram.
func (d *Desk) Picture(sample, side int) (image.Image, error) {
	if err := d.check(sample); err != nil {
		return nil, err
	} else if d.samples.Rate == 0 {
		return dataset.Preview(d.samples.Name(sample), side)
	}
	wave, err := d.wave(sample)
	return spectrogram(wave, d.samples.Rate, min(side, 384)), err
}

// wave returns a sound as it is learned from, at full loudness.
func (d *Desk) wave(sample int) ([]float32, error) {
	wave := make([]float32, d.samples.SampleSize())
	err := d.samples.Read(sample, wave)
	peak := max(slices.Max(wave), -slices.Min(wave), 1e-6)
	for i := range wave {
		wave[i] /= peak
	}
	return wave, err
}

// Sound returns a sample as a WAV file of 16 bits, which every browser plays.
func (d *Desk) Sound(sample int) ([]byte, error) {
	if err := d.check(sample); err != nil || d.samples.Rate == 0 {
		return nil, cmp.Or(err, errors.New("the samples are no sounds"))
	}
	wave, err := d.wave(sample)
	order, size, rate := binary.LittleEndian, uint32(2*len(wave)), uint32(d.samples.Rate)
	file := append(order.AppendUint32([]byte("RIFF"), 36+size), "WAVEfmt "...)
	const monoPCM, twoBytesOf16Bits = 1<<16 | 1, 16<<16 | 2
	for _, word := range []uint32{16, monoPCM, rate, 2 * rate, twoBytesOf16Bits} {
		file = order.AppendUint32(file, word)
	}
	file = order.AppendUint32(append(file, "data"...), size)
	for _, v := range wave {
		file = order.AppendUint16(file, uint16(int16(v*0.8*math.MaxInt16)))
	}
	return file, err
}

// spectrogram draws time across and pitch upwards, with more room for the low pitches.
func spectrogram(wave []float32, rate, side int) image.Image {
	const frameSeconds, decibels = 0.032, 70
	frame := make([]float64, max(int(frameSeconds*float64(rate)), 16))
	transform, picture := fourier.NewFFT(len(frame)), image.NewRGBA(image.Rect(0, 0, side, side))
	for x := range side {
		clear(frame)
		start := x*len(wave)/side - len(frame)/2
		for i := max(-start, 0); i < min(len(frame), len(wave)-start); i++ {
			frame[i] = float64(wave[start+i])
		}
		bins := transform.Coefficients(nil, window.Hann(frame))
		for y := range side {
			bin, share := math.Modf(math.Pow(1-float64(y+1)/float64(side), 1.5) * float64(len(bins)-1))
			strength := (1-share)*cmplx.Abs(bins[int(bin)]) + share*cmplx.Abs(bins[int(bin)+1])
			level := min(max(1+20*math.Log10(4*strength/float64(len(frame)))/decibels, 0), 1)
			picture.SetRGBA(x, y, color.RGBA{uint8(16 + 239*level*level*level), uint8(24 + 226*level),
				uint8(48 + 150*math.Sqrt(level)), 255})
		}
	}
	return picture
}
