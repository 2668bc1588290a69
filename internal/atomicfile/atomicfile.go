// Package atomicfile writes files so that a crash or a full disk leaves either
// the old contents or the new, never a part.
package atomicfile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
)

// PartPrefix, and then the file's own name, starts the name of an unfinished file.
const PartPrefix = ".tmp-"

// Write replaces the file at path with data. Its folder must exist.
func Write(path string, data []byte) error { return Copy(path, bytes.NewReader(data)) }

// Copy is Write for a stream. As with os.WriteFile, a new file's permissions
// follow the umask, an old one keeps its own, and a symbolic link is followed.
func Copy(path string, content io.Reader) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	name := filepath.Base(path)
	name = PartPrefix + name[:min(len(name), 128)] + rand.Text()
	part, err := os.OpenFile(filepath.Join(filepath.Dir(path), name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	if old, err := os.Stat(path); err == nil {
		_ = part.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	_, err = io.Copy(part, content)
	if err := cmp.Or(err, part.Sync(), part.Close()); err != nil {
		return err
	}
	return os.Rename(part.Name(), path)
}
