package report

import (
	"context"
	"fmt"
	"image"
	"path/filepath"
	"slices"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/dataset"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/internal/kernel"
)

// mistakes shows the commonest kinds, and names the files of all.
func (r Run) mistakes(ctx context.Context, score train.Score) (Section, error) {
	const mostKinds, examples = 6, 4
	section := Section{Heading: "Mistakes", Text: "The commonest kinds, each with the samples that the model was " +
		"surest of. Orange shows where it looked: hiding that part moves it towards the true class."}
	network, err := builder.Compile(r.Model, builder.RunOptions{Threads: r.Threads})
	if err != nil {
		return section, err
	}
	rest, kinds := r.Evaluation.Wrong(r.Test), score.Commonest(mostKinds)
	// On a small test set, all the maps would take many times as long as the test.
	maps := max(len(kinds), r.Test.Len()/10)
	for _, kind := range kinds {
		isKind := func(m train.Miss) bool { return m.Class == kind.Class && m.TakenFor == kind.TakenFor }
		misses := slices.DeleteFunc(slices.Clone(rest), func(m train.Miss) bool { return !isKind(m) })
		group := listed(kind.Class+" taken for "+kind.TakenFor, misses)
		for _, m := range misses[:min(len(misses), examples, maps/len(kinds))] {
			sample, picture, err := look(r.Test, m.Sample)
			var heat image.Image
			if err == nil {
				heat, err = evidence(ctx, network, cover(sample, r.Test.Shape),
					r.Evaluation.Predictions[m.Sample].Class, r.Test.Label(m.Sample))
			}
			if err != nil {
				return section, err
			}
			group.Thumbnails = append(group.Thumbnails, Figure{Data: PNG(beside(picture, heat)),
				Caption: fmt.Sprintf("%s, %.0f%% sure", filepath.Base(m.File), 100*m.Probability)})
		}
		section.Groups, rest = append(section.Groups, group), slices.DeleteFunc(rest, isKind)
	}
	if len(rest) > 0 {
		section.Groups = append(section.Groups, listed("Other kinds", rest))
	}
	return section, nil
}

func listed(heading string, misses []train.Miss) Group {
	const most = 500
	g := Group{Heading: fmt.Sprintf("%s: %d", heading, len(misses)), Summary: "Their files"}
	if len(misses) > most {
		misses, g.Summary = misses[:most], fmt.Sprintf("The first %d files", most)
	}
	for _, m := range misses {
		g.Lines = append(g.Lines, fmt.Sprintf("%s: %s taken for %s (%.0f%%)", m.File, m.Class, m.TakenFor,
			100*m.Probability))
	}
	return g
}

// suspects shows the training labels that cross-validation contradicts most.
func (r Run) suspects() (Section, error) {
	const most = 12
	section := Section{Heading: "Suspect labels", Text: "Training samples that the other labels put in another " +
		"class. Some are only hard; correct those that are wrong, and train again."}
	if r.Tried.Len() == 0 {
		return section, nil
	}
	misses := slices.DeleteFunc(train.Tally(r.Probabilities, r.Tried).Wrong(r.Tried),
		func(m train.Miss) bool { return m.Probability < 0.5 })
	for _, m := range misses[:min(len(misses), most)] {
		_, picture, err := look(r.Tried, m.Sample)
		if err != nil {
			return section, err
		}
		section.Thumbnails = append(section.Thumbnails, Figure{Data: PNG(picture), Caption: fmt.Sprintf(
			"labelled %s\nlooks like %s (%.0f%%)\n%s", m.Class, m.TakenFor, 100*m.Probability,
			filepath.Base(m.File))})
	}
	if len(misses) > 0 {
		section.Groups = []Group{listed("All suspects", misses)}
	}
	return section, nil
}

// look reads a sample, and draws it. Of more than three channels it draws the first three, and of two the first.
func look(set *dataset.Set, i int) (sample []float32, picture image.Image, err error) {
	sample, shape := make([]float32, set.SampleSize()), slices.Clone(set.Shape)
	if err := set.Read(i, sample); err != nil {
		return nil, nil, err
	}
	planes, area := make([]float32, len(sample)), len(sample)/shape[0]
	kernel.TransposeWords(kernel.Size{Rows: area, Cols: shape[0]}, planes, sample)
	if len(shape) > 2 {
		if shape[0] = min(shape[0], 3); shape[0] == 2 {
			shape[0] = 1
		}
		planes = planes[:area*shape[0]]
	}
	var low, high float32 = 0, 1
	if set.Signal || len(planes) < len(sample) { // an instrument seldom fills its range
		low, high = slices.Min(planes), slices.Max(planes)
	}
	return sample, Tile(planes, shape, low, high), nil
}
