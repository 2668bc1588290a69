//go:build !linux

package kernel

import "unsafe"

func preferHugePages(unsafe.Pointer, uintptr) {}
