package isolate

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

// A watchdog makes the kernel kill this process, a fixed time after either of two descriptors has a poll event.
// It must be a global variable, so that the addresses given to the kernel never move.
type watchdog struct {
	fds    [2]unix.PollFd
	timer  int32           // the ID of a POSIX timer that sends SIGKILL, or -1 if timer_create failed
	expiry unix.ItimerSpec // the time from the event until the SIGKILL
}

// prepare sets the descriptors to wait for, and creates the timer. grace is how long the process may live after an event.
func (w *watchdog) prepare(fds [2]unix.PollFd, grace time.Duration) {
	w.fds = fds
	w.expiry.Value = unix.NsecToTimespec(int64(grace))

	const sigevSignal = 0
	event := struct { // the kernel's struct sigevent
		_      uintptr
		signal int32
		notify int32
		_      [64]byte
	}{signal: int32(unix.SIGKILL), notify: sigevSignal}
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&w.timer)))
	if errno != 0 {
		w.timer = -1
	}
}

// wait waits for an event, and then arms the timer. It returns false if ppoll failed.
//
// During both steps the Go runtime regards the goroutine as being in a system call. So the timer is
// armed even if no goroutine can run any more, as when a collection waits for a thread that never stops.
//
//go:nosplit
//go:norace
func (w *watchdog) wait() bool {
	nosplit.Enter()
	errno := syscall.EINTR
	for errno == syscall.EINTR {
		_, errno = nosplit.Syscall(sysnum.Ppoll, uintptr(unsafe.Pointer(&w.fds)), uintptr(len(w.fds)), 0, 0)
	}
	if errno == 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(w.timer), 0, uintptr(unsafe.Pointer(&w.expiry)), 0, 0, 0)
	}
	nosplit.Exit()
	return errno == 0
}
