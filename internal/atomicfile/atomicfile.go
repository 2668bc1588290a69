// Package atomicfile writes files so that a crash or a full disk leaves either
// the old contents or the new, never a part.
package atomicfile

import "github.com/moby/sys/atomicwriter"

// Write replaces the file at path with data. Its folder must exist.
func Write(path string, data []byte) error {
	return atomicwriter.WriteFile(path, data, 0o644)
}
