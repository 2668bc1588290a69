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
	// it is the highest that any run of a trial ends with.
	Target float64 `json:"target,omitempty"`
}

// comparisonRecord is what the folder of a comparison holds from its start.
type comparisonRecord struct {
	Format   int             `json:"format"`
	Settings CompareSettings `json:"settings"`
}

// Compare trains the same recipe with and without pretraining, over several
// seeds, and says whether it helps. Each run gets a folder within the comparison's.
func Compare(ctx context.Context, s CompareSettings) (*Comparison, error) {
	if err := s.begin(); err != nil {
		return nil, err
	}
	c := &comparer{CompareSettings: s, told: map[string]bool{}}
	result, err := c.run(ctx)
	if c.release == nil {
		return nil, err
	}
	if c.release(); err != nil && !errors.Is(err, train.ErrDiverged) {
		err = &StoppedError{c.Run, err}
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
	case s.Steps != nil && *s.Steps == 0:
		return usage.Errorf("without fine-tuning there is no classifier to compare")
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
		return checkVacant(s.Run)
	}
	if s.Run = cmp.Or(s.Run, newest(comparisonFile, verdictsFile, false)); s.Run == "" {
		return fmt.Errorf("there is no unfinished comparison in %s: name the folder of the one to resume", Runs)
	}
	var earlier comparisonRecord
	if err := folder(s.Run).readRecord(comparisonFile, &earlier); errors.Is(err, fs.ErrNotExist) && describesRun(*s) {
		s.Resume = false // it was stopped before it began
		return s.begin()
	} else if err != nil {
		return err
	}
	if err := refuseChanges(*s, earlier.Settings, s.Explicit, s.Run); err != nil {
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

// comparer is a comparison that is being written.
type comparer struct {
	CompareSettings
	// release is nil until the folder is claimed.
	release func()
	told    map[string]bool
	started int
}

func (c *comparer) run(ctx context.Context) (*Comparison, error) {
	seeds, rules := cmp.Or(c.Seeds, 5), []string{noRule}
	for _, rule := range orOnly(c.Rules, c.Rule) {
		if rule = strings.ToLower(rule); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	if len(rules) == 1 {
		rules = append(rules, noRule)
	}
	budgets, presets := orOnly(c.Budgets, c.Labels), orOnly(c.Presets, c.Preset)
	total := seeds * len(rules) * len(budgets) * len(presets)
	if err := c.claim(ctx, presets, budgets); err != nil {
		return nil, err
	}
	result := &Comparison{Seeds: seeds}
	for _, preset := range presets {
		for _, labels := range budgets {
			trial := Trial{Preset: strings.ToLower(preset), Conditions: make([]Condition, len(rules))}
			for n := range seeds * len(rules) {
				s, condition := c.Settings, &trial.Conditions[n%len(rules)]
				s.Preset, s.Labels, s.Rule, s.Seed = trial.Preset, labels, rules[n%len(rules)], c.Seed+uint64(n/len(rules))
				if n%len(rules) > 0 && s.Rule == noRule {
					s.Seed += uint64(seeds) // with the control's seeds, it would be the control
				}
				if err := c.train(ctx, s, total, condition); err != nil {
					return nil, err
				}
			}
			trial.summarise(c.Target, (len(rules)-1)*len(budgets)*len(presets))
			result.Trials = append(result.Trials, trial)
		}
	}
	result.Run = c.Run
	if err := folder(c.Run).writeReport(result.page()); err != nil {
		return nil, err
	}
	return result, folder(c.Run).writeJSON(verdictsFile, result)
}

// claim makes and locks the folder, once each trial has been planned, so that
// a mistake leaves nothing behind.
func (c *comparer) claim(ctx context.Context, presets []string, budgets []int) (err error) {
	if c.Resume {
		c.release, err = folder(c.Run).lock()
		return err
	}
	for i := range len(presets) * len(budgets) {
		j := &job{Run: Run{Settings: c.Settings}}
		j.Settings.Preset, j.Settings.Labels, j.Settings.Observer.Note = presets[i/len(budgets)], budgets[i%len(budgets)], nil
		err := j.plan(ctx, nil)
		if j.close(); err != nil {
			return err
		}
	}
	record := comparisonRecord{runFormat, c.CompareSettings}
	record.Settings.Settings = c.portable()
	c.Run, c.release, err = createFolder(c.Run, "compare", comparisonFile, record)
	return err
}

// train starts, continues or only reads one run, and adds it to a condition.
func (c *comparer) train(ctx context.Context, s Settings, total int, condition *Condition) error {
	const curvePoints = 12
	s.Curve = cmp.Or(s.Curve, curvePoints)
	s.Observer.Note = func(text string) { // every run has the same to say of the data
		if !c.told[text] {
			c.told[text] = true
			c.Observer.note("%s", text)
		}
	}
	name := fmt.Sprintf("%s-seed%d", cmp.Or(s.Rule, "pretrained"), s.Seed)
	if s.Labels > 0 {
		name = fmt.Sprintf("labels%d-%s", s.Labels, name)
	}
	s.Run = folder(c.Run).path(strings.TrimPrefix(s.Preset+"-"+name, "-"))
	_, err := Open(s.Run)
	s.Resume, s.Explicit = err == nil, nil
	c.started++
	c.Observer.note("run %d of %d: %s", c.started, total, s.Run)
	if _, err := Train(ctx, s); err != nil {
		return err
	}
	run, err := Open(s.Run)
	if err != nil {
		return err
	}
	history, err := run.History()
	condition.runs = append(condition.runs, finished{run, history})
	return err
}
