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
//
// An operator can also be made of others, as Tanh is of Sigmoid, and then needs
// no gradient of its own. Integers exist only as constants: arithmetic on
// shapes is done while planning.
//
// # Batches
//
// A graph means what it does at the batch size that it is written for, which is
// one unless it says otherwise. To run at another, each value that depends on
// the samples grows along its first axis. Shape reports, and Reshape takes, the
// written size, so a constant 1 and a computed batch size work alike. A node
// that moves or combines values along that axis refuses other batch sizes.
package op
