// Package picture turns an image file into the pixels that a model sees.
//
// An image is turned upright, laid on a background if it is transparent, given
// the model's channels, and stretched to its size with an antialiased bilinear
// filter. Each step follows Pillow, so that a program in another language can
// prepare the same input. The steps run row by row: at most the decoder holds a
// whole image.
//
// Each format has a file here, and a line in the list of formats.
package picture
