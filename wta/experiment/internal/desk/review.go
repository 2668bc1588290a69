package desk

import "slices"

// mostReviewed bounds a list of labels to look over.
const mostReviewed = 200

// Suspects returns the labels that are probably wrong, the worst first, each with a better guess.
func (d *Desk) Suspects() (samples []Sample, err error) {
	const odds = 5 // picks lie where classes meet, so a mild disagreement says little
	samples = []Sample{}
	err = d.locked(func() error {
		suspects, err := d.learner.Suspects(d.answers)
		for _, s := range suspects {
			if class := d.class(s.Row); d.trusted[s.Row] != class && s.LikelierProbability > odds*s.Probability {
				samples = append(samples,
					Sample{s.Row, d.file(s.Row), class, []Guess{{d.learned[s.Likelier], s.LikelierProbability}}})
			}
		}
		return err
	})
	return samples[:min(len(samples), mostReviewed)], err
}

// Latest returns the labels at the end of the table, the last first.
func (d *Desk) Latest() (samples []Sample, err error) {
	samples = []Sample{}
	err = d.locked(func() error {
		labelled := d.labelled()
		for _, a := range slices.Backward(labelled[max(len(labelled)-mostReviewed, 0):]) {
			samples = append(samples, Sample{a.Row, d.file(a.Row), d.class(a.Row), []Guess{}})
		}
		return nil
	})
	return samples, err
}
