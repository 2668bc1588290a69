// Package picture turns an image file into the pixels that a model sees.
//
// An image is turned upright, laid on a background if it is transparent,
// converted to grey or RGB, and stretched to the model's size with an
// antialiased bilinear filter. Each step follows Pillow, so that a program in
// another language can prepare the same input. The steps run row by row: only
// the decoder holds a whole image.
//
// Values here lie in 0..255, channels last.
package picture
