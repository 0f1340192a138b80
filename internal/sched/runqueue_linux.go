package sched

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A RunQueue reads how long a thread has been runnable without a CPU.
type RunQueue struct {
	fd   int      // the thread's schedstat file; -1 if the kernel has none
	text [72]byte // the buffer into which the file is read
}

// Open opens the schedstat file of the calling thread.
func (r *RunQueue) Open() {
	r.fd, _ = unix.Open("/proc/thread-self/schedstat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// Close closes the file.
func (r *RunQueue) Close() {
	if r.fd >= 0 {
		_ = unix.Close(r.fd)
	}
}

// Waited returns the thread's total run-queue wait in nanoseconds (the second number in schedstat), or None if it is unknown.
//
//go:nosplit
//go:norace
func (r *RunQueue) Waited() (ns int64) {
	if r.fd < 0 {
		return None
	}
	n, _, errno := syscall.RawSyscall6(unix.SYS_PREAD64, uintptr(r.fd), uintptr(unsafe.Pointer(&r.text)), uintptr(len(r.text)), 0, 0, 0)
	if errno != 0 || r.text[0] == '0' { // "0 0 0" means that the kernel keeps no count
		return None
	}
	for i, spaces := uintptr(0), 0; i < n && spaces < 2; i++ {
		c := r.text[i]
		if c == ' ' {
			spaces++
		} else if spaces == 1 {
			ns = 10*ns + int64(c-'0')
		}
	}
	return ns
}
