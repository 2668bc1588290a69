// Package files lists folders, file systems and archives alike, as files that
// can be read in any order and in parallel.
//
// A listing leaves out what operating systems and editors scatter in folders.
// Each [File] has a version, which changes with its content, for use in cache
// keys. Nothing is ever extracted under its own name: a compressed stream is
// handed whole to an [Unpacker], and archives are read in place.
package files
