package wait

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/sysnum"
)

// threadCPU returns the CPU time of the calling thread in nanoseconds. It overwrites ts.
//
//go:nosplit
//go:norace
func threadCPU(ts *sysnum.Timespec) int64 {
	_, _, _ = syscall.RawSyscall6(sysnum.ClockGettime, unix.CLOCK_THREAD_CPUTIME_ID, uintptr(unsafe.Pointer(ts)), 0, 0, 0, 0)
	return ts.Sec*1e9 + ts.Nsec
}
