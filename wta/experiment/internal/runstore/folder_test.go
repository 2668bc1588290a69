package runstore

import (
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

func TestFileSystemsWithoutLocks(t *testing.T) {
	defer func(usual func(*flock.Flock) (bool, error)) { tryLock = usual }(tryLock)
	for _, errno := range []error{syscall.ENOSYS, syscall.ENOLCK, syscall.EOPNOTSUPP} {
		tryLock = func(*flock.Flock) (bool, error) { return false, errno }
		if err := Folder(t.TempDir()).Lock(func(func()) {}); err != nil {
			t.Error(err)
		}
	}
}
