package wait

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

// sleep waits until t, whatever the thread's timer slack. With handOver it gives up its P at once.
// The slack belongs to the thread, and in syscall state the goroutine cannot change threads.
//
// The kernel ends a sleep when its slack has run out, or sooner along with another timer. So
// sleep first asks for a time that is early by the slack. Only if that sleep ends before t does it
// set the slack to 1 ns, which costs two more system calls.
//
//go:nosplit
//go:norace
func (n *ShortSleeper) sleep(t int64, handOver bool) {
	switch {
	case !nosplit.Detached:
		runtime.LockOSThread()
	case handOver:
		nosplit.HandOver()
	default:
		nosplit.Enter()
	}
	slack, _, errno := syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_GET_TIMERSLACK, 0, 0, 0, 0, 0)
	change := errno == 0 && slack > 1
	if change && int64(slack) < t {
		setTimespec(&n.until, t-int64(slack))
		_, _ = nosplit.Syscall(sysnum.ClockNanosleep, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&n.until)), 0)
		change = nosplit.Now() < t
	}
	if change {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, 1, 0, 0, 0, 0)
	}
	setTimespec(&n.until, t)
	for nosplit.Now() < t {
		_, _ = nosplit.Syscall(sysnum.ClockNanosleep, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&n.until)), 0)
	}
	if change {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, slack, 0, 0, 0, 0)
	}
	if nosplit.Detached {
		nosplit.Exit()
	} else {
		runtime.UnlockOSThread()
	}
}
