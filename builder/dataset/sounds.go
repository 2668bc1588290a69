package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/files"
	"github.com/wtaonnx/wtaonnx/builder/dataset/internal/sound"
	"github.com/wtaonnx/wtaonnx/builder/graph"
)

const (
	// The first probedSeconds of soundProbes files decide the rate and the length.
	soundProbes   = 128
	probedSeconds = 10
	// usualRate holds speech and most other sounds. Data keeps a higher rate if
	// this would cost a tenth of its files more than lostPower.
	usualRate = 16000
	lostPower = 0.2
	// maxSoundLength bounds the length that is chosen, which matters at high rates.
	maxSoundLength = 160_000
)

// durations are the seconds that a sample may get. They are few, so that added
// files seldom change the samples, and with them their identities.
var durations = []float64{0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 5}

// soundSamples reads one sample from each sound file.
type soundSamples struct {
	*loader
	files  []*files.File
	format format
	// decoding bounds the memory that long sounds take at once.
	decoding *semaphore.Weighted
}

// withClip calls use with the first seconds of a file.
func (s *soundSamples) withClip(f *files.File, seconds float64, use func(sound.Clip)) error {
	const expansion = 32 // of a well compressed file, with the buffers
	need := min(expansion*min(f.Size, sound.MaxLength), s.opts.Memory)
	if err := s.decoding.Acquire(s.ctx, need); err != nil {
		return err
	}
	defer s.decoding.Release(need)
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	clip, err := sound.Decode(content, seconds)
	if err == nil {
		use(clip)
	}
	return err
}

// prepare leaves the rate in the loader's options, for the sets and for later files.
func (s *soundSamples) prepare(_, training []int) (format, error) {
	s.decoding = semaphore.NewWeighted(s.opts.Memory)
	shape := slices.Clone(s.opts.Shape)
	if len(shape) > 0 && (len(shape) != 2 || shape[0] != 1) {
		return format{}, fmt.Errorf("the model takes samples of %s, but a sound has one channel and a length",
			graph.FormatShape(shape))
	}
	if s.opts.Size > 0 && len(shape) == 0 {
		return format{}, errors.New("sounds have no size to choose: their length follows from the data")
	}
	if len(shape) == 0 || s.opts.Rate == 0 {
		typical, err := s.probe(training)
		if err != nil {
			return format{}, err
		}
		if len(shape) == 0 {
			s.opts.Rate = cmp.Or(s.opts.Rate, min(typical.rate, typical.neededRate))
			step, _ := slices.BinarySearch(durations[:len(durations)-1], typical.seconds)
			shape = []int{1, min(int(durations[step]*float64(s.opts.Rate)), maxSoundLength)}
		}
		s.opts.Rate = cmp.Or(s.opts.Rate, typical.rate) // for a model that does not state its own
		s.note("each sound is read as its loudest %.3g s, in one channel at %d Hz",
			float64(shape[1])/float64(s.opts.Rate), s.opts.Rate)
	}
	s.format = format{shape: shape, signal: true, floats: true}
	return s.format, nil
}

// soundTraits are what decides the rate and the length.
type soundTraits struct {
	rate, neededRate int
	seconds          float64 // that are audible
}

// probe returns a rate that most files reach, and a rate and a duration that are enough for most.
func (s *soundSamples) probe(training []int) (soundTraits, error) {
	traits := make([]soundTraits, min(len(training), soundProbes))
	causes := make([]error, len(traits))
	fileOf := func(i int) *files.File { return s.files[training[i*len(training)/len(traits)]] }
	if err := files.ForEach(s.ctx, len(traits), 1, func(i int) error {
		causes[i] = s.withClip(fileOf(i), probedSeconds, func(clip sound.Clip) {
			clip = clip.Audible()
			needed := usualRate
			for needed < clip.Rate && clip.Resample(needed).Power() < (1-lostPower)*clip.Power() {
				needed *= 2
			}
			traits[i] = soundTraits{clip.Rate, needed, clip.Seconds()}
		})
		return nil
	}); err != nil {
		return soundTraits{}, err
	}
	first := fileOf(0)
	if traits = slices.DeleteFunc(traits, func(t soundTraits) bool { return t.rate == 0 }); len(traits) == 0 {
		return soundTraits{}, fmt.Errorf("%s cannot be read: %w", first.Name(), causes[0])
	}
	return soundTraits{
		rate:       quantile(traits, 0.1, func(t soundTraits) int { return t.rate }),
		neededRate: quantile(traits, 0.9, func(t soundTraits) int { return t.neededRate }),
		seconds:    quantile(traits, 0.95, func(t soundTraits) float64 { return t.seconds }),
	}, nil
}

func quantile[T any, V cmp.Ordered](list []T, share float64, value func(T) V) V {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(value(a), value(b)) })
	return value(list[int(share*float64(len(list)))])
}

func (s *soundSamples) read(rows []int, dst []byte) (findings, error) {
	stride := s.format.sampleBytes()
	return s.readEach(len(rows), 1, func(i int) ([]string, error) {
		return nil, s.withClip(s.files[rows[i]], sound.MaxLength/float64(s.opts.Rate), func(clip sound.Clip) {
			values := make([]float32, s.format.shape[1])
			clip.Resample(s.opts.Rate).Fit(values)
			s.format.encode(dst[i*stride:], values, 1)
		})
	})
}

func (s *soundSamples) appendVersion(version []byte, row int) []byte {
	return fmt.Append(appendFileVersion(version, s.files[row]), s.opts.Rate)
}

func (s *soundSamples) worthCaching(rows []int) bool { return areCostly(s.files, rows) }

func (s *soundSamples) namer() func(int) string { return files.Namer(s.files) }
