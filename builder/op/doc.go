// Package op defines the ONNX operators that wtaonnx runs and trains.
//
// An operator is one file. It registers a function that reads a node's
// attributes and input shapes from a [Call] and returns a [Result]: the output's
// shape, and a [Kernel] with the forward and backward arithmetic. An attribute
// that the function does not read is refused, so none is ignored by accident.
//
// Shapes are always ONNX's, batch and channels first. How the values lie in
// memory is a separate [Layout], which an operator asks for and the engine
// provides. A kernel that is also a [Fuser] can take over the work of the next
// node, which saves a pass through memory.
package op
