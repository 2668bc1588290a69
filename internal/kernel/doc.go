// Package kernel holds the single-threaded arithmetic under every operator.
//
// Each kernel has a plain Go twin, which defines it and runs on any processor.
// Where the processor has a faster [Tier], the exported function checks its
// bounds and calls generated assembly instead.
//
// Kernels reach their data through tables of [Offsets] rather than copies. So
// one [Product] serves convolution, both of its gradients, dense layers and
// competitive learning, and nothing is ever unrolled into columns.
//
// Kernels that take Offsets read whole vectors, up to 15 floats past the last
// one they need. Their buffers must come from [Alloc], which leaves that room.
package kernel

//go:generate go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg kernel
