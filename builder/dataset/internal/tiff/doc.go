// Package tiff reads TIFF and BigTIFF images a row at a time, with all their
// bands and in their own units.
//
// Bands may be interleaved, planar or a page each, in strips or tiles, and hold
// whole numbers of 1 to 64 bits or floating-point numbers. Only the strip or the
// row of tiles being read is held in memory.
package tiff
