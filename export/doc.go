// Package export writes a [graph.Model] as an ONNX file, and reads anyone's
// ONNX file into a model that can be trained.
//
// [WriteFile] writes a model in one of three ways:
//
//   - A model built here becomes a plain opset 13 graph from "image" (or
//     "signal") to "logits", in the dialect that the most runtimes accept.
//     Gains are folded into the layers that follow them.
//   - A model from [ReadFile] carries its file in Source. Only what has changed
//     since is written into a copy of that file, so its opset, inputs, outputs
//     and everything that this package does not understand survive.
//   - With [Options.Checkpoint], any model is stored as it is, to be resumed.
//
// [Verify] then checks the written file against the model in memory.
//
// Reading settles the differences between exporters. Nodes come out sorted and
// named, every stored value is in Tensors as float32 or int64, each layer owns
// its weights, and Output names the logits. An unknown operator is kept as a
// node: it is an obstacle only to what needs its result.
package export
