// Package builder declares convolutional networks and runs them.
//
// A network is a list of layers, written in Go or parsed from text:
//
//	layers := []builder.Layer{
//		builder.Conv{Filters: 32, Kernel: 5}, builder.ReLU{}, builder.MaxPool{Size: 2},
//		builder.Dense{},
//	}
//	layers, err := builder.Parse("conv32k5,relu,maxpool2")
//
// [Build] turns the list into a [graph.Model] with random weights, which
// packages wta, train and export take. [Compile] prepares any model, built or
// imported, for inference.
package builder
