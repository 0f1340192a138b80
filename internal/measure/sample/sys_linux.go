package sample

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

type rusage struct{ unix.Rusage }

//go:nosplit
//go:norace
func (r *rusage) read(c *usageCounts) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_GETRUSAGE, unix.RUSAGE_THREAD, uintptr(unsafe.Pointer(r)), 0, 0, 0, 0)
	c.faults = int64(r.Minflt + r.Majflt)
	c.major = int64(r.Majflt)
	c.voluntarySwitches = int64(r.Nvcsw)
}

//go:nosplit
//go:norace
func rawWrite(fd uintptr, b []byte) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)), 0, 0, 0)
}

// mapMemory allocates size bytes outside Go's heap, so that running out of memory is an error and not a crash.
func mapMemory(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
}

func unmapMemory(pages []byte) error { return unix.Munmap(pages) }
