package dataset

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/fnv"
)

// Division is a data set's samples, identified, by what they may be used for.
type Division struct {
	// Train and Val hold every label that may reach a model, and Pool every
	// sample. None has a copy in Test.
	Train, Val, Pool, Test *Set
	// SplitSeed is nil unless it drew Test from the training samples.
	SplitSeed *uint64

	opts DivideOptions
	// related is set once the families of Train are known.
	related bool
}

// DivideOptions are the settings of [Data.Divide]. The zero value works.
type DivideOptions struct {
	// Unlabeled is more samples for the pool.
	Unlabeled *Set
	// Labels keeps only this many labels, drawn by Seed.
	Labels int
	// SplitSeed decides which samples are held out.
	Seed, SplitSeed uint64
	// Learned holds the samples whose labels a model has already seen. They are never tested on.
	Learned Ledger
	// CrossValidates says that the error can be estimated without a test set. Then few labels are all used.
	CrossValidates bool
	Threads        int
	// Note is told what a user should know. It may be nil.
	Note func(text string)
}

// testShare is the part of the labelled samples that is held out where the data has no split.
const testShare = 0.2

// Labels are few below so many in all, or below so many for each class.
const fewLabels, fewInClass = 250, 10

// Divide settles which samples test a model, and keeps them from all the other sets.
func (d *Data) Divide(ctx context.Context, opts DivideOptions) (_ *Division, err error) {
	if err := d.Train.CheckClasses(); err != nil {
		return nil, err
	}
	v, unlabelled, more := &Division{Train: d.Train, Val: d.Val, Test: d.Test, opts: opts}, d.Unlabeled, opts.Unlabeled
	for _, set := range []**Set{&v.Train, &v.Val, &v.Test, &unlabelled, &more} {
		if *set, err = (*set).Identify(ctx, opts.Threads); err != nil {
			return nil, err
		}
	}
	fresh := more.Without(v.Train, v.Val, v.Test, unlabelled)
	v.note(more.Len()-fresh.Len(),
		"the further samples have %s also in the data, perhaps in its test set, and left out")
	if unlabelled == nil {
		unlabelled, fresh = fresh, nil
	}
	unlabelled = unlabelled.Join(fresh)
	if v.Test.Len() == 0 && v.Val.Len() > 0 {
		v.Test, v.Val = v.Val, nil
		v.note(v.Test.Len(), "the data has no test split, so its validation split, of %s, serves as one")
	}
	if v.Test.Len() == 0 && opts.CrossValidates && v.Train.Len() < max(fewLabels, fewInClass*len(v.Train.Classes)) {
		_, err = v.hold(ctx, 0, 0) // finds the families, which cross-validation keeps together
	} else if v.Test.Len() == 0 {
		v.SplitSeed = &opts.SplitSeed
		unlabelled, err = v.drawTest(ctx, unlabelled)
	} else {
		v.guardTest()
	}
	if err != nil {
		return nil, err
	}
	v.Pool = v.Train.WithoutLabels().Join(unlabelled.Without(v.Val, v.Test))
	return v, cmp.Or(v.Train.CheckClasses(), v.drawLabels())
}

// note reports on some samples, if there are any.
func (v *Division) note(samples int, format string) {
	if samples > 0 && v.opts.Note != nil {
		v.opts.Note(fmt.Sprintf(format, count(samples, "sample")))
	}
}

// guardTest keeps the user's own test set apart from what is, or was, learned.
func (v *Division) guardTest() {
	train, val, test := v.Train.Without(v.Test, v.Val), v.Val.Without(v.Test), v.opts.Learned.Unknown(v.Test)
	v.note(v.Train.Len()+v.Val.Len()-train.Len()-val.Len(),
		"not training on %s with an exact copy in the test or validation split")
	v.note(v.Test.Len()-test.Len(), "not testing on %s that the model has already learned from")
	v.Train, v.Val, v.Test = train, val, test
}

// drawTest holds out a test set, and returns the unlabelled samples that are unlike it.
func (v *Division) drawTest(ctx context.Context, unlabelled *Set) (_ *Set, err error) {
	if v.Test, err = v.hold(ctx, testShare, v.opts.SplitSeed); err != nil {
		return nil, err
	}
	v.note(v.Test.Len(), "the data has no test split, so one is held out by content and seed, of %s")
	unlike, err := unlabelled.Unlike(ctx, v.opts.Threads, v.Test)
	v.note(unlabelled.Len()-unlike.Len(), "leaving out %s without labels, as near copies of test samples")
	return unlike, err
}

// hold takes a share of the families out of Train, but none that was picked or that the model has learned from.
func (v *Division) hold(ctx context.Context, share float64, seed uint64) (*Set, error) {
	if !v.related {
		joined, uniform, err := v.Train.FindFamilies(ctx, v.opts.Threads)
		if err != nil {
			return nil, err
		}
		if uniform != nil && v.opts.Note != nil {
			v.opts.Note(fmt.Sprintf(
				"most samples of %s are near copies of each other, so the error says little of other scenes",
				some(uniform)))
		}
		v.Train, v.related = joined, true
	}
	random := v.Train.unpicked()
	_, held := random.Hold(share*(float64(v.Train.Len())/float64(max(random.Len(), 1))), seed)
	held = v.opts.Learned.Unknown(held)
	v.Train = v.Train.Without(held)
	return held, nil
}

// unpicked returns the families of which every sample is [Set.Random].
func (s *Set) unpicked() *Set {
	picked := map[ID]bool{}
	for i := range s.Len() {
		if !s.Random(i) {
			picked[s.Family(i)] = true
		}
	}
	return s.Filter(func(i int) bool { return !picked[s.Family(i)] })
}

func (v *Division) drawLabels() (err error) {
	if v.opts.Labels == 0 {
		return nil
	}
	v.note(v.Val.Len(), "the data's own validation split, of %s, is not among the labels drawn, so it is not used")
	if v.Train, _, err = v.Train.Draw(v.opts.Labels, v.opts.Seed); err != nil {
		return fmt.Errorf("outside the test set: %w", err)
	}
	v.Val = nil
	return nil
}

// SetAside moves a share of Train to Val, unless that has samples already.
func (v *Division) SetAside(ctx context.Context, share float64) (err error) {
	if share > 0 && v.Val.Len() == 0 {
		v.Val, err = v.hold(ctx, share, ^v.opts.SplitSeed)
	}
	return err
}

// Fingerprint changes whenever a sample or a label in the identified sets does.
func Fingerprint(sets ...*Set) string {
	digest := fnv.New64a()
	for _, s := range sets {
		words := make([]uint64, 0, 2*s.Len()+1)
		for i := range s.Len() {
			words = append(words, uint64(s.ID(i)), uint64(s.Label(i)))
		}
		_ = binary.Write(digest, binary.LittleEndian, append(words, uint64(s.Len()))) // a hash takes all
	}
	return fmt.Sprintf("%016x", digest.Sum64())
}
