// Package embedding solves, in closed form, what can be learned on top of fixed features.
//
// [Wide] builds a network of two broad layers for competition to fill, and [Of]
// takes any network. Either gives [Features]: a small map for each sample.
// [Project] reduces those, without labels, to an embedding of unit length in which
// changed views of a sample lie close together. On that, [Solve] finds a linear
// head by ridge regression, and a [Graph] spreads a few labels over their
// neighbours. Each takes well under a second, so choices can be cross-validated.
package embedding
