// Package train fine-tunes a classifier by backprop on cross-entropy, and
// evaluates it.
//
// [Fit] is the one training loop. Progress, checkpoints and competitive updates
// attach to it as hooks. Every random choice follows from the seed and the
// step's number, so the same options, thread count and processor give the same
// bytes, and so does a run that was stopped and resumed.
package train
