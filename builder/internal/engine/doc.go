// Package engine turns a model into a program for one batch size.
//
// Planning prepares each node, folds constants, inserts changes of layout and
// fuses neighbours, which leaves a list of steps. A [Runner] does these in
// order, reusing buffers. A [Trainer] makes each step a node of a gorgonia
// graph; gorgonia derives the backward nodes and its tape machine runs both.
package engine
