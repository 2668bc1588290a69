package sound

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	flac "github.com/tphakala/go-flac/pcm"
	mp3 "github.com/tphakala/go-mp3/pcm"
	wav "github.com/tphakala/go-wav/pcm"
)

// The rates that can be read, in samples a second.
const (
	MinRate = 100
	MaxRate = 1_000_000
)

// MaxLength is the most samples that are read of a file: 11 minutes at 48 kHz.
const MaxLength = 1 << 25

const maxChannels = 256

// Clip is a sound of one channel, with a full scale of ±1.
type Clip struct {
	Rate    int
	Samples []float32
}

// Seconds returns the clip's duration.
func (c Clip) Seconds() float64 { return float64(len(c.Samples)) / float64(c.Rate) }

// stream yields interleaved, signed, little-endian integers.
type stream struct {
	io.Reader
	rate, channels, bits int
}

// Decode reads the first seconds of a file, whose content tells its format. It
// averages the channels, and removes any constant offset.
func Decode(file io.Reader, seconds float64) (_ Clip, err error) {
	defer func() { // a fault in another's decoder must cost one file, not the run
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the sound is damaged: %v", cause)
		}
	}()
	s, err := open(bufio.NewReader(file))
	if err != nil {
		return Clip{}, err
	}
	if s.rate < MinRate || s.rate > MaxRate || s.channels < 1 || s.channels > maxChannels {
		return Clip{}, fmt.Errorf("%d samples a second in %d channels are outside the limits: %d to %d, in at most %d",
			s.rate, s.channels, MinRate, MaxRate, maxChannels)
	}
	samples, err := s.mix(int(min(seconds*float64(s.rate), MaxLength)))
	if err != nil {
		return Clip{}, err
	}
	if len(samples) == 0 {
		return Clip{}, errors.New("the file has no sound")
	}
	removeMean(samples)
	return Clip{s.rate, samples}, nil
}

func open(r *bufio.Reader) (stream, error) {
	head, err := skipTags(r)
	switch {
	case err != nil:
		return stream{}, err
	case bytes.HasPrefix(head, []byte("fLaC")):
		d, err := flac.NewDecoder(r)
		if err != nil {
			return stream{}, err
		}
		return stream{d, d.Info().SampleRate, d.Info().Channels, d.Info().BitDepth}, nil
	case bytes.HasSuffix(head, []byte("WAVE")):
		d, err := wav.NewDecoder(r, wav.WithConvertTo(32))
		if err != nil {
			return stream{}, fmt.Errorf("the WAV file is damaged, or is not PCM, floats, µ-law or A-law: %w", err)
		}
		return stream{d, d.Info().SampleRate, d.Info().Channels, 32}, nil
	case head[0] == 0xff && head[1]&0xe6 == 0xe2: // the start of a frame of layer III
		d, err := mp3.NewDecoder(r)
		if err != nil {
			return stream{}, err
		}
		return stream{d, d.Info().SampleRate, d.Info().Channels, 16}, nil
	}
	return stream{}, errors.New("not a WAV, FLAC or MP3 file")
}

// skipTags passes over ID3v2 tags and padding, and returns the next 12 bytes unread.
func skipTags(r *bufio.Reader) ([]byte, error) {
	for {
		head, err := r.Peek(12)
		skip := 1
		switch {
		case errors.Is(err, io.EOF):
			return nil, errors.New("the file has no sound")
		case err != nil:
			return nil, err
		case bytes.HasPrefix(head, []byte("ID3")):
			skip = 10 + int(head[6])<<21 + int(head[7])<<14 + int(head[8])<<7 + int(head[9])
		case head[0] != 0:
			return head, nil
		}
		_, _ = r.Discard(skip) // the next Peek fails too
	}
}

// mix returns the mean of the channels, for at most limit samples.
func (s stream) mix(limit int) ([]float32, error) {
	width := (s.bits + 7) / 8
	frame := width * s.channels
	scale := 1 / float64(int64(s.channels)<<(s.bits-1))
	buffer := make([]byte, 4096*frame)
	var samples []float32
	for len(samples) < limit {
		n, err := io.ReadFull(s, buffer[:min(len(buffer), (limit-len(samples))*frame)])
		for rest := buffer[:n/frame*frame]; len(rest) > 0; rest = rest[frame:] {
			var sum int64
			for end := width; end <= frame; end += width {
				value := int64(int8(rest[end-1]))
				for i := end - 2; i >= end-width; i-- {
					value = value<<8 | int64(rest[i])
				}
				sum += value
			}
			samples = append(samples, float32(float64(sum)*scale))
		}
		if err == io.EOF || err == io.ErrUnexpectedEOF { // not errors.Is: a decoder wraps them to report damage
			break
		} else if err != nil {
			return nil, err
		}
	}
	return samples, nil
}

func removeMean(samples []float32) {
	var sum float64
	for _, value := range samples {
		sum += float64(value)
	}
	mean := float32(sum / float64(len(samples)))
	for i := range samples {
		samples[i] -= mean
	}
}
