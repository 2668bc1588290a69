package main

import (
	"embed"
	"io/fs"
)

//go:embed sample/*.gz
var embedded embed.FS

const sampleCredit = "the built-in sample of MNIST (LeCun, Cortes and Burges; CC BY-SA 3.0)"

// sample returns the data that is used when none is named.
func sample() fs.FS {
	folder, _ := fs.Sub(embedded, "sample") // the name is valid
	return folder
}
