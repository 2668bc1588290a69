package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/compare"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/runstore"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// CompareSettings are the choices for [Compare].
type CompareSettings struct {
	// Settings are those of every run. Run and Resume concern the whole comparison.
	Settings
	// Seeds is the number of runs of each condition, from Seed on: 5 by default.
	Seeds int `json:"seeds,omitempty"`
	// Rules, Budgets and Presets list values for Rule, Labels and Preset.
	// Every combination is run, beside its control with the rule none.
	Rules   []string `json:"rules,omitempty"`
	Budgets []int    `json:"budgets,omitempty"`
	Presets []string `json:"presets,omitempty"`
	// Target is the test error whose steps and seconds are reported. By default
	// it is the highest that any curve of a trial ends with.
	Target float64 `json:"target,omitempty"`
}

// comparisonRecord is what the folder of a comparison holds from its start.
type comparisonRecord struct {
	Format   int             `json:"format"`
	Settings CompareSettings `json:"settings"`
}

// Comparison is the outcome of [Compare]. Its method Table gives it as text, and
// its Trials have the fields of the command's JSON.
type Comparison = compare.Comparison

// Compare trains the same recipe with and without pretraining, over several
// seeds, and says whether it helps. Each run gets a folder within the comparison's.
func Compare(ctx context.Context, s CompareSettings) (*Comparison, error) {
	var open closers
	defer open.close()
	if err := s.begin(); err != nil {
		return nil, err
	}
	if err := s.claim(ctx, &open); err != nil {
		return nil, err
	}
	result, err := s.runTrials(ctx)
	if folder := runstore.Folder(s.Run); err == nil {
		if err = result.Page().Write(folder); err == nil {
			err = folder.WriteJSON(runstore.VerdictsFile, result)
		}
	}
	if err != nil && !errors.Is(err, train.ErrDiverged) {
		err = &StoppedError{s.Run, err}
	}
	return result, err
}

// Reproduce compares the paper's four conditions: 25 and 100 filters, with and
// without its rule. The data should be MNIST.
func Reproduce(ctx context.Context, s CompareSettings) (*Comparison, error) {
	if s.Preset != "" || s.Presets != nil {
		return nil, usage.Errorf("reproducing runs both of the paper's presets: to choose one, compare")
	}
	s.Presets = []string{"paper", "paper-100"}
	return Compare(ctx, s)
}

// begin checks the settings and, on resuming, takes over the earlier ones.
func (s *CompareSettings) begin() error {
	const mostSeeds = 1000
	switch {
	case s.Seeds < 0 || s.Seeds == 1 || s.Seeds > mostSeeds:
		return usage.Errorf("a comparison takes from 2 to %d seeds, not %d", mostSeeds, s.Seeds)
	case !(s.Target >= 0 && s.Target < 1):
		return usage.Errorf("the target error %v is not a fraction below 1", s.Target)
	case slices.ContainsFunc(s.Budgets, func(labels int) bool { return labels < 1 }):
		return usage.Errorf("the numbers of labels %v must be above 0", s.Budgets)
	case s.Group.Size > 1:
		return usage.Errorf("ranks cannot share a comparison")
	}
	for _, rule := range orOnly(s.Rules, s.Rule) {
		for _, preset := range orOnly(s.Presets, s.Preset) {
			one := s.Settings
			one.Rule, one.Preset = rule, preset
			if err := one.check(); err != nil {
				return err
			}
		}
	}
	if !s.Resume {
		return runstore.CheckVacant(s.Run)
	}
	if s.Run = cmp.Or(s.Run, runstore.Newest(runstore.ComparisonFile, runstore.VerdictsFile, false)); s.Run == "" {
		return fmt.Errorf("there is no unfinished comparison in %s: name the folder of the one to resume", Runs)
	}
	var earlier comparisonRecord
	if err := runstore.Folder(s.Run).ReadRecord(runstore.ComparisonFile, &earlier); errors.Is(err, fs.ErrNotExist) &&
		runstore.DescribesRun(*s) {
		s.Resume = false // it was stopped before it began
		return s.begin()
	} else if err != nil {
		return err
	}
	if err := runstore.RefuseChanges(*s, earlier.Settings, s.Explicit, s.Run); err != nil {
		return err
	}
	earlier.Settings.Settings = s.continuing(earlier.Settings.Settings)
	*s = earlier.Settings
	return nil
}

func orOnly[T any](list []T, only T) []T {
	if len(list) == 0 {
		return []T{only}
	}
	return list
}

// trials returns the settings of each combination of a preset and a number of labels.
func (s CompareSettings) trials() (list []Settings) {
	for _, preset := range orOnly(s.Presets, s.Preset) {
		for _, labels := range orOnly(s.Budgets, s.Labels) {
			one := s.Settings
			one.Preset, one.Labels, one.Explicit = strings.ToLower(preset), labels, nil
			list = append(list, one)
		}
	}
	return list
}

// claim makes and locks the folder, once each trial has been planned, so that a mistake leaves nothing behind.
func (s *CompareSettings) claim(ctx context.Context, open *closers) (err error) {
	if s.Resume {
		return runstore.Folder(s.Run).Lock(open.add)
	}
	for _, trial := range s.trials() {
		var data closers
		trial.Observer.Note = nil
		run, _, test, err := plan(ctx, trial, nil, &data)
		if data.close(); err != nil {
			return err
		}
		switch solves, tunes := run.Recipe.CrossValidates(), run.Recipe.Finetune.Steps > 0; {
		case !solves && !tunes:
			return usage.Errorf("without fine-tuning, this recipe has no classifier to compare")
		case solves && tunes && test.Len() == 0:
			s.Observer.say("without a test set, the solved models are compared by cross-validation: " +
				"--steps 0 gives the same answer sooner")
		}
	}
	record := comparisonRecord{runstore.Format, *s}
	record.Settings.Settings = s.portable()
	s.Run, err = runstore.Create(s.Run, "compare", runstore.ComparisonFile, record, open.add)
	return err
}

func (s CompareSettings) runTrials(ctx context.Context) (*Comparison, error) {
	const control = "none"
	seeds, rules := cmp.Or(s.Seeds, 5), []string{control}
	for _, rule := range orOnly(s.Rules, s.Rule) {
		if rule = strings.ToLower(rule); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 1 {
		rules = append(rules, control)
	}
	result, trials, told := &Comparison{Run: s.Run, Seeds: seeds}, s.trials(), map[string]bool{}
	for t, one := range trials {
		one.Observer.Note = func(text string) { // every run has the same to say of the data
			if !told[text] {
				told[text] = true
				s.Observer.say(text)
			}
		}
		conditions := make([][]compare.Run, len(rules))
		for n := range seeds * len(rules) {
			condition := n % len(rules)
			one.Rule, one.Seed = rules[condition], s.Seed+uint64(n/len(rules))
			if condition > 0 && one.Rule == control {
				one.Seed += uint64(seeds) // with the control's seeds, it would be the control
			}
			one.Run = runstore.Folder(s.Run).Path(runName(one))
			s.Observer.note("run %d of %d: %s", t*seeds*len(rules)+n+1, len(trials)*seeds*len(rules), one.Run)
			run, err := trainOnce(ctx, one)
			if err != nil {
				return nil, err
			}
			conditions[condition] = append(conditions[condition], run)
		}
		trial := compare.Trial{Preset: one.Preset}
		trial.Summarise(conditions, s.Target, (len(rules)-1)*len(trials))
		result.Trials = append(result.Trials, trial)
	}
	return result, nil
}

func runName(s Settings) string {
	name := fmt.Sprintf("%s-seed%d", cmp.Or(s.Rule, "pretrained"), s.Seed)
	if s.Labels > 0 {
		name = fmt.Sprintf("labels%d-%s", s.Labels, name)
	}
	return strings.TrimPrefix(s.Preset+"-"+name, "-")
}

// trainOnce starts, continues or only reads a run.
func trainOnce(ctx context.Context, s Settings) (compare.Run, error) {
	const curvePoints = 12
	_, err := Open(s.Run)
	s.Curve, s.Resume = cmp.Or(s.Curve, curvePoints), err == nil
	if _, err := Train(ctx, s); err != nil {
		return compare.Run{}, err
	}
	r, err := Open(s.Run)
	if err == nil && r.Result.Samples == 0 {
		err = errors.New("no labelled samples are left to test on, so there is nothing to compare")
	}
	if err != nil {
		return compare.Run{}, err
	}
	history, err := r.History()
	return compare.Run{Recipe: r.Recipe, Facts: r.Facts(), History: history, Labels: r.Train + r.Validation,
		Test: r.Result.Samples, TestFingerprint: r.TestFingerprint, Error: r.Result.Error,
		CrossValidated: r.Result.CrossValidated}, err
}
