package kernel

// Go requires NEON of every arm64 processor.
func vectorTiers() []*Tier { return []*Tier{&neon} }
