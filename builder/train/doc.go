// Package train fine-tunes a classifier by backprop, and evaluates it.
//
// There is one training loop. An [Objective] gives each of its steps samples and
// their loss: [Fit] puts the usual ones together, and [Minimise] takes any.
// Progress, checkpoints and competitive updates attach to it as hooks. Every
// random choice follows from the seed and the step's number, so the same options,
// thread count and processor give the same bytes, and so does a run that was
// stopped and resumed.
package train
