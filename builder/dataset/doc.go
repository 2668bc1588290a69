// Package dataset reads people's data into sets of samples of one shape.
//
// [Open] takes a folder, an archive, an array file or the name of a public data
// set, and works in three steps:
//
//  1. It lists the files and makes a catalogue: for each sample its split and
//     its label, from folder names, a table or an array. No pixel is read yet.
//  2. It settles the classes, by name, and the samples' shape, from a few headers.
//  3. It decodes the samples in parallel, in blocks. Blocks are kept in memory
//     if all fit [Options.Memory], and in a cache on disk for later runs.
//
// A [Set] is a list of references to samples, so subsets cost no copies, and it
// reads alike from memory and from disk. [Set.Draw] and [Set.Split] divide one
// by a seed; [Data.Pool] is what pretraining may see. For samples of your own,
// implement [Source] and call [New].
package dataset
