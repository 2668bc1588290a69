// Package experiment does whole jobs on files and folders: all that the
// command wtaonnx does, for Go programs.
//
// [Train] reads data, settles a recipe, runs its stages and tests their model.
// Everything goes to a run folder, from which a stopped run resumes to the same bytes:
//
//	result, err := experiment.Train(ctx, experiment.Settings{Data: "photos", Labels: 500})
//	_, err = experiment.Export(ctx, result.Run, "model.onnx", export.Options{}, experiment.Observer{})
//
// [Open] reads such a folder. [Evaluate], [Predict], [Embed] and [Inspect] take one,
// or anyone's ONNX file, and [Pretrain] gives such a file new filters.
// [Compare] finds out whether pretraining helps. [Pick] and [Label] gather labels.
//
// Nothing here prints. An [Observer] hears what happens along the way.
package experiment
