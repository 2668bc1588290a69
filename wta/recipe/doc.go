// Package recipe says how a classifier is learned, and learns it.
//
// [Train] gives the model that the command would, with one call and no run folder:
//
//	model, err := recipe.Train(ctx, data, recipe.Options{})
//
// Behind it, a [Recipe] is plain data that [Choices.Choose] derives from the
// samples. It stands for a list of stages, each of which takes a model and the
// samples that it may see, and returns a model. A [Runner] does them in turn,
// and it alone times, reports, checkpoints and resumes them.
package recipe
