// Package graph holds a network as plain data in the shape of ONNX: nodes that
// name their inputs and outputs, and tensors that hold the weights.
//
// Built and imported models are both a [Model], so whatever works on one works
// on the other. Its methods find and rearrange layers. Nothing here runs them: package builder runs a Model, and
// package export reads and writes it.
package graph
