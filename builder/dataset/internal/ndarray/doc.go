// Package ndarray reads the rows of large arrays where they lie in a file.
//
// [Open] parses the header of a NumPy or IDX file, and [CIFAR] describes a
// binary batch. Either checks the header against the file's size, so nothing
// that a header merely claims is ever allocated. An [Array] then converts any
// rows to float32, in C order whatever the file's.
package ndarray
