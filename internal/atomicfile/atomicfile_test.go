//go:build unix

package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/iotest"
)

func TestPermissionsFollowTheUmaskAndThenStay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, umask := range []int{0o007, 0o077} {
		before := syscall.Umask(umask)
		err := Write(path, []byte("old"))
		syscall.Umask(before)
		if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o660 {
			t.Fatalf("under the umask %o: %v, %v", umask, info, err)
		}
	}
	if err := Copy(path, iotest.ErrReader(io.ErrUnexpectedEOF)); err == nil {
		t.Error("a broken stream was written")
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	if data, _ := os.ReadFile(path); string(data) != "old" || len(entries) != 1 {
		t.Errorf("a failure left %q among %v", data, entries)
	}
}
