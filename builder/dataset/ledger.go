package dataset

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Ledger remembers sets of samples in about three bytes each, from which nothing
// of an image or its name can be recovered. It never forgets a sample, and
// takes about one stranger in a million for known. The zero value is empty.
type Ledger []ledgerPage

// ledgerPage holds the first Bits bits of some identities: sorted, and stored as
// the varints of their differences.
type ledgerPage struct {
	Bits int    `json:"bits"`
	Gaps []byte `json:"gaps"`
}

// With returns the ledger with the samples of an identified set added.
func (l Ledger) With(s *Set) Ledger {
	const strangerBits = 20
	known := l.lookup()
	if s = s.Filter(func(i int) bool { return !known(s.ID(i)) }); s.Len() == 0 {
		return l
	}
	// Small sets can afford to be exact.
	page, keys := ledgerPage{Bits: max(bits.Len(uint(s.Len()))-1, 16) + strangerBits}, make([]uint64, s.Len())
	for i := range keys {
		keys[i] = page.key(s.ID(i))
	}
	slices.Sort(keys)
	var before uint64
	for _, key := range slices.Compact(keys) {
		page.Gaps, before = binary.AppendUvarint(page.Gaps, key-before), key
	}
	return append(slices.Clip(l), page)
}

func (p ledgerPage) key(id ID) uint64 { return uint64(id) >> (64 - min(max(p.Bits, 1), 64)) }

// lookup returns a function that reports whether the ledger has a sample.
func (l Ledger) lookup() func(ID) bool {
	keys := make([][]uint64, len(l))
	for i, page := range l {
		var key uint64
		for gaps := page.Gaps; len(gaps) > 0; {
			gap, n := binary.Uvarint(gaps)
			if n <= 0 {
				break
			}
			key += gap
			keys[i], gaps = append(keys[i], key), gaps[n:]
		}
	}
	return func(id ID) bool {
		for i, page := range l {
			if _, found := slices.BinarySearch(keys[i], page.key(id)); found {
				return true
			}
		}
		return false
	}
}

// Unknown returns the samples of an identified set whose families have no member in the ledger.
func (l Ledger) Unknown(s *Set) *Set {
	known, families := l.lookup(), map[ID]bool{}
	for i := range s.Len() {
		if known(s.ID(i)) {
			families[s.Family(i)] = true
		}
	}
	return s.Filter(func(i int) bool { return !families[s.Family(i)] })
}
