// Package jpeg decodes JPEG images (ITU-T T.81) to the very pixels that
// libjpeg-turbo gives, at full size or at a half, a quarter or an eighth.
//
// It reads 8-bit sequential and progressive files with any subsampling. Like
// libjpeg it passes over stray bytes, assumes the standard Huffman tables where
// there are none, finds its place again at restart markers, and leaves grey
// what is missing. It says how much that was, and the caller judges.
//
// Smaller sizes are fast because each 8×8 block is transformed straight to
// 4×4, 2×2 or its mean, and for a mean the other coefficients are only skipped.
package jpeg

//go:generate go run -C ../../../../internal/kernel/gen ./idct -out ../../../builder/dataset/internal/jpeg/idct_amd64.s
