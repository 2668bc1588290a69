// Package picture draws filters and samples for people to look at.
//
// [Filters] lays a layer's weights out as a grid. Filters over one or three
// channels of an image become grey or colour tiles, those over a signal become
// curves, and any others become a strip for each channel. [Tile] and [Grid]
// draw other things the same way, such as the patches that a filter wins.
package picture
