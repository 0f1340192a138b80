package nosplit

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Syscall makes a system call that may block. Call it between [Enter] and [Exit]. In a build without syscall state, it tells the
// runtime about the call as usual. Pointer arguments must point into the heap, which does not move.
//
//go:nosplit
//go:norace
func Syscall(trap, a, b, c, d uintptr) (r uintptr, errno syscall.Errno) {
	if Detached {
		r, _, errno = syscall.RawSyscall6(trap, a, b, c, d, 0, 0)
	} else {
		r, _, errno = syscall.Syscall6(trap, a, b, c, d, 0, 0)
	}
	return r, errno
}

// noPriority is a sched_param with the priority 0.
var noPriority int32

// LeaveRealTime takes the calling thread out of any real-time policy. Call it before the Exit that ends a loop.
// Exit can spin on a lock held by a runtime thread, which a real-time thread would keep from running.
//
//go:nosplit
//go:norace
func LeaveRealTime() {
	policy, _, _ := syscall.RawSyscall6(unix.SYS_SCHED_GETSCHEDULER, 0, 0, 0, 0, 0, 0)
	flag := policy & unix.SCHED_RESET_ON_FORK // keep this flag: clearing it needs a privilege
	if policy-flag == unix.SCHED_FIFO || policy-flag == unix.SCHED_RR {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SCHED_SETSCHEDULER, 0, unix.SCHED_NORMAL|flag,
			uintptr(unsafe.Pointer(&noPriority)), 0, 0, 0)
	}
}

// CountEvents starts the performance counters that the calling thread opened if on is true, and otherwise stops them.
//
//go:nosplit
//go:norace
func CountEvents(on bool) {
	op := uintptr(unix.PR_TASK_PERF_EVENTS_DISABLE)
	if on {
		op = unix.PR_TASK_PERF_EVENTS_ENABLE
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, op, 0, 0, 0, 0, 0)
}
