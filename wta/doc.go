// Package wta learns a network's filters from unlabelled samples.
//
// In winner-take-all learning the filters compete for each patch of the input.
// The one that responds most moves towards the patch, and all keep unit length.
// The filters come to cover the kinds of patch that the data holds: strokes,
// edges, tones.
//
// [Pretrain] does this greedily: each chosen layer learns from the output of
// the layers below it, which stay fixed. A [Rule] learns one layer. The default,
// [Whitened], decorrelates the patches first, without which the filters mostly
// encode brightness. Whatever the rule, the result is an ordinary layer.
package wta
