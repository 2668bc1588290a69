package kernel

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for pages of 2 MB under a large buffer. They save most
// page faults, and let the processor fetch ahead across what would be a page's end.
func preferHugePages(start unsafe.Pointer, bytes uintptr) {
	const page = 2 << 20
	if bytes >= page/4 {
		first := uintptr(start) &^ (page - 1)
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, (uintptr(start)+bytes-first+page-1)&^(page-1),
			unix.MADV_HUGEPAGE) // only advice
	}
}
