//go:build !amd64 && !arm64

package kernel

func vectorTiers() []*Tier { return nil }
