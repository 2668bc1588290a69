package recipe

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/wtaonnx/wtaonnx/builder"
	"github.com/wtaonnx/wtaonnx/builder/graph"
	"github.com/wtaonnx/wtaonnx/builder/train"
	"github.com/wtaonnx/wtaonnx/wta"
	"github.com/wtaonnx/wtaonnx/wta/internal/usage"
)

// Choices override parts of the [Recipe] that a preset or the data suggests.
// They are pointers where zero is a choice too.
type Choices struct {
	// Preset is paper or paper-100.
	Preset string `json:"preset,omitempty"`
	Arch   string `json:"arch,omitempty"`

	// Rule is one of [wta.RuleNames]. With none, nothing else changes.
	Rule   string `json:"rule,omitempty"`
	Layers string `json:"layers,omitempty"`
	// PretrainSteps is for each layer. Zero is the same as the rule none.
	PretrainSteps *int    `json:"pretrain_steps,omitempty"`
	PretrainRate  float64 `json:"pretrain_rate,omitempty"`
	// Mix is the number of steps between competitive updates, 0 for none.
	Mix *int `json:"mix,omitempty"`

	// Steps is 0 to skip fine-tuning. By default it makes up for a change of batch.
	Steps       *int     `json:"steps,omitempty"`
	Batch       int      `json:"batch,omitempty"`
	Optimizer   string   `json:"optimizer,omitempty"`
	Schedule    string   `json:"schedule,omitempty"`
	Rate        float64  `json:"rate,omitempty"`
	WeightDecay *float64 `json:"weight_decay,omitempty"`
	Smoothing   *float64 `json:"smoothing,omitempty"`
	// Freeze chooses layers that fine-tuning leaves alone: none, first, all
	// (but the head), or a list.
	Freeze string `json:"freeze,omitempty"`
	// Augment is none, default, or a list such as shift=0.1,rotate=10 of the
	// fields of [dataset.Augment]. It applies to self-training too.
	Augment string `json:"augment,omitempty"`
	Flip    bool   `json:"flip,omitempty"`
	// SelfTraining is the number of unlabelled samples in a step, 0 for none.
	SelfTraining *int `json:"self_training,omitempty"`
	// Validation is the share of the labels that chooses the best weights where
	// the data brings no set for that. At zero, the last weights are taken.
	Validation *float64 `json:"validation,omitempty"`
	// Time sets the steps so that learning takes about this long. It follows the
	// machine's speed, so only the recipe that it leads to repeats exactly.
	Time time.Duration `json:"time,omitempty"`
}

const defaultRule, noRule = "whitened", "none"

func override[T any](value, choice *T) {
	if choice != nil {
		*value = *choice
	}
}

// Choose returns the recipe for some samples, and for a model to start from, which may be nil.
func (c Choices) Choose(s Samples, from *graph.Model) (_ Recipe, err error) {
	p := problem{classes: len(s.Train.Classes), labelled: s.Train.Len(), pool: s.Pool.Len()}
	if from != nil {
		p.imported, err = builder.Products(from)
	} else {
		_, p.shape, err = frontEnd(s.Pool)
	}
	if err != nil {
		return Recipe{}, err
	}
	return c.resolve(p)
}

// Check finds the mistakes that show without any samples.
func (c Choices) Check() error {
	_, err := c.outline(false)
	return err
}

// outline returns the recipe for any small problem, which shows what does not depend on the samples.
func (c Choices) outline(imported bool) (Recipe, error) {
	p := problem{shape: []int{1, 32, 32}, classes: 2, labelled: 2, pool: 2}
	if imported {
		p.imported = 1
	}
	return c.resolve(p)
}

// resolve returns the recipe for a problem.
func (c Choices) resolve(p problem) (r Recipe, err error) {
	if r = defaultRecipe(p); c.Preset != "" {
		if r, err = Preset(strings.ToLower(c.Preset)); err != nil {
			return r, usage.Mark(err)
		}
	}
	if p.imported > 0 {
		r.Arch, r.Variance = builder.Arch{}, 0
	} else if c.Arch != "" {
		if err := r.Arch.UnmarshalText([]byte(c.Arch)); err != nil {
			return r, usage.Mark(err)
		}
	}
	if c.Arch != "" && c.Preset == "" {
		// Someone's own network may have layers too wide to whiten.
		r.Layers = "first"
	}
	if strings.EqualFold(c.Freeze, "all") && c.Preset == "" && c.Rate == 0 {
		r.paceHead(p)
	}
	if c.Time < 0 || c.Time > 0 && c.Steps != nil {
		return r, usage.Errorf("give either the steps or a positive time, which sets them")
	}
	override(&r.Validation, c.Validation)
	if !(r.Validation >= 0 && r.Validation < 1) {
		return r, usage.Errorf("the validation share %v is not at least 0 and below 1", r.Validation)
	}
	if err := c.chooseFinetuning(&r.Finetune); err != nil {
		return r, err
	}
	if strings.EqualFold(c.Augment, "default") {
		r.Checked = defaultRecipe(p).Checked
	} else if c.Augment != "" {
		r.Checked = 0
	}
	r.CheckedPool = r.CheckedPool && c.SelfTraining == nil && r.Finetune.SelfTraining.Batch > 0
	// Whoever describes the network gets that network.
	r.Join = r.Join && c.Arch == ""
	r.Solve = r.Join || r.Checked > 0 || r.CheckedPool || r.Solve && p.imported > 0
	err = c.choosePretraining(&r)
	r.CheckedFilters = r.CheckedFilters && c.Rule == "" && c.Layers == "" && r.Rule != noRule && r.MixEvery == 0
	return r, err
}

func (c Choices) choosePretraining(r *Recipe) error {
	rule := cmp.Or(strings.ToLower(c.Rule), r.Rule)
	if _, err := wta.RuleNamed(rule); err != nil {
		return usage.Mark(err)
	}
	if c.PretrainSteps != nil && *c.PretrainSteps == 0 {
		rule = noRule
	}
	if rule != r.Rule {
		// Steps and rates suit only the rule that they were set for.
		r.Rule, r.PretrainSteps, r.PretrainRate = rule, 0, 0
		r.Unscaled = r.Unscaled && (rule == noRule || rule == "paper" || rule == "conscience")
	}
	if strings.EqualFold(r.Finetune.Frozen, "all") && !r.Arch.IsZero() {
		r.Layers = "all" // or some would stay random
	}
	r.Layers, r.PretrainRate = cmp.Or(c.Layers, r.Layers), cmp.Or(c.PretrainRate, r.PretrainRate)
	override(&r.PretrainSteps, c.PretrainSteps)
	override(&r.MixEvery, c.Mix)
	switch {
	case min(r.PretrainSteps, r.MixEvery) < 0 || !finiteSize(r.PretrainRate):
		return usage.Errorf("the pretraining steps (%d) and rate (%v) and the steps between mixed updates (%d) must "+
			"be positive numbers", r.PretrainSteps, r.PretrainRate, r.MixEvery)
	case rule == noRule:
		r.PretrainSteps, r.PretrainRate, r.MixEvery = 0, 0, 0
	case r.MixEvery > 0 && r.Finetune.Frozen != "":
		return usage.Errorf("competitive updates cannot be mixed in while layers are frozen")
	}
	return nil
}

func finiteSize(v float64) bool { return v >= 0 && !math.IsInf(v, 0) }

func (c Choices) chooseFinetuning(o *train.Options) (err error) {
	if optimizer := train.Optimizer(strings.ToLower(c.Optimizer)); optimizer != "" && optimizer != o.Optimizer {
		// A rate and a decay mean something else to another optimizer.
		o.Optimizer, o.Rate, o.WeightDecay = optimizer, 0, 0
	}
	shown := o.Steps * (o.Batch + o.SelfTraining.Batch)
	o.Schedule = cmp.Or(train.Schedule(strings.ToLower(c.Schedule)), o.Schedule)
	o.Batch, o.Rate, o.Frozen = cmp.Or(c.Batch, o.Batch), cmp.Or(c.Rate, o.Rate), cmp.Or(c.Freeze, o.Frozen)
	if strings.EqualFold(o.Frozen, "none") {
		o.Frozen = ""
	}
	override(&o.Steps, c.Steps)
	override(&o.WeightDecay, c.WeightDecay)
	override(&o.Smoothing, c.Smoothing)
	if c.SelfTraining != nil && *c.SelfTraining == 0 && c.Batch == 0 {
		o.Batch += o.SelfTraining.Batch // labelled samples take the others' places
	}
	override(&o.SelfTraining.Batch, c.SelfTraining)

	if c.Steps == nil && c.Preset == "" {
		o.Steps = max(shown/max(o.Batch+o.SelfTraining.Batch, 1), 1)
	}

	strong := &o.SelfTraining.Augment
	if c.Augment != "" && !strings.EqualFold(c.Augment, "default") {
		if o.Augment, err = parseAugment(c.Augment); err != nil {
			return err
		}
		*strong = o.Augment
	}
	if c.Flip {
		o.Augment.Flip, strong.Flip = true, true
	}
	if o.SelfTraining.Batch == 0 {
		o.SelfTraining = train.SelfTraining{}
	}
	const largestBatch = 1 << 16
	if max(o.Batch, o.SelfTraining.Batch) > largestBatch || math.IsInf(o.WeightDecay, 0) {
		return usage.Errorf("a batch has at most %d samples, and the weight decay must be finite", largestBatch)
	}
	steps := o.Steps
	*o, err = o.WithDefaults()
	o.Steps = steps
	return usage.Mark(err)
}
