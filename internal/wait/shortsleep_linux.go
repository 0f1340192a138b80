package wait

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

// sleep waits until the monotonic time t, and is not made late by the thread's timer slack. If handOver is true, the thread gives up
// its P at once. The slack is a setting of the thread, so sleep runs in syscall state (see package nosplit), where the goroutine
// cannot move to another thread.
//
// The kernel ends a sleep when its slack has run out, or sooner if another timer expires first. So sleep first arms its timer for t
// minus the slack. Only if that sleep ends before t does it set the slack to 1 ns, which costs two more system calls.
//
//go:nosplit
//go:norace
func (s *ShortSleeper) sleep(t int64, handOver bool) {
	switch {
	case !nosplit.Detached:
		runtime.LockOSThread()
	case handOver:
		nosplit.HandOver()
	default:
		nosplit.Enter()
	}
	slack, _, errno := syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_GET_TIMERSLACK, 0, 0, 0, 0, 0)
	lowerSlack := errno == 0 && slack > 1
	if lowerSlack && int64(slack) < t {
		setTimespec(&s.until, t-int64(slack))
		_, _ = nosplit.Syscall(sysnum.ClockNanosleep, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&s.until)), 0)
		lowerSlack = nosplit.Now() < t
	}
	if lowerSlack {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, 1, 0, 0, 0, 0)
	}
	setTimespec(&s.until, t)
	for nosplit.Now() < t {
		_, _ = nosplit.Syscall(sysnum.ClockNanosleep, unix.CLOCK_MONOTONIC, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&s.until)), 0)
	}
	if lowerSlack {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, slack, 0, 0, 0, 0)
	}
	if nosplit.Detached {
		nosplit.Exit()
	} else {
		runtime.UnlockOSThread()
	}
}
