package wait

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

// A Sleeper sleeps in clock_nanosleep, and lets another thread interrupt the sleep. It reaches its deadline in a single sleep. An
// earlier wake-up would bring the CPU out of its deep idle state and warm its caches, so the measured latency would be too low.
type Sleeper struct {
	Wall bool // if true, times are on CLOCK_REALTIME instead of CLOCK_MONOTONIC

	until    sysnum.Timespec // the deadline that clock_nanosleep reads; wake sets it to zero
	reading  sysnum.Timespec // the buffer for reading CLOCK_REALTIME
	state    uint32          // running, woken, sleeping or polling; accessed atomically
	pid, tid int             // the IDs of the process, and of the thread that called Bind
}

// Bind makes the calling thread the one that s interrupts. The goroutine must be locked to that thread.
func (s *Sleeper) Bind() { s.pid, s.tid = unix.Getpid(), unix.Gettid() }

// Now returns the time on the Sleeper's clock. With Wall it costs a system call, because the runtime's wall clock is not safe in
// syscall state (see package nosplit).
//
//go:nosplit
//go:norace
func (s *Sleeper) Now() int64 {
	if !s.Wall {
		return nosplit.Now()
	}
	_, _, _ = syscall.RawSyscall6(sysnum.ClockGettime, unix.CLOCK_REALTIME, uintptr(unsafe.Pointer(&s.reading)), 0, 0, 0, 0)
	return s.reading.Sec*1e9 + s.reading.Nsec
}

// Sleep waits until t, or until Wake is called, and returns the time at which the sleep ended.
//
//go:nosplit
//go:norace
func (s *Sleeper) Sleep(t int64) (now int64) {
	clock := uintptr(unix.CLOCK_MONOTONIC)
	if s.Wall {
		clock = unix.CLOCK_REALTIME
	}
	for {
		setTimespec(&s.until, t)
		sleeps := atomic.CompareAndSwapUint32(&s.state, running, sleeping)
		if sleeps {
			if nosplit.Detached { // nosplit.Syscall would exceed the nosplit stack limit
				_, _, _ = syscall.RawSyscall6(sysnum.ClockNanosleep, clock, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&s.until)), 0, 0, 0)
			} else {
				_, _, _ = syscall.Syscall6(sysnum.ClockNanosleep, clock, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&s.until)), 0, 0, 0)
			}
		}
		if s.Wall { // a call of s.Now would exceed that limit too
			_, _, _ = syscall.RawSyscall6(sysnum.ClockGettime, clock, uintptr(unsafe.Pointer(&s.reading)), 0, 0, 0, 0)
			now = s.reading.Sec*1e9 + s.reading.Nsec
		} else {
			now = nosplit.Now()
		}
		if !sleeps || !atomic.CompareAndSwapUint32(&s.state, sleeping, running) || now >= t {
			return now
		}
	}
}

// wake ends the current sleep, or else the next, and returns the previous state.
//
// A signal alone would be lost if the thread were just about to enter clock_nanosleep. So before it sends
// the signal, wake moves the deadline that the kernel will read into the past.
func (s *Sleeper) wake() (was uint32) {
	was = atomic.SwapUint32(&s.state, woken)
	if was == sleeping {
		words := (*[4]uint32)(unsafe.Pointer(&s.until))
		for i := range words {
			atomic.StoreUint32(&words[i], 0)
		}
		s.Interrupt()
	}
	return was
}

// Interrupt ends or restarts the system call that the thread is in. It sends SIGURG,
// for which the runtime already has a handler. The runtime ignores a SIGURG that it did not send itself.
func (s *Sleeper) Interrupt() { _ = unix.Tgkill(s.pid, s.tid, unix.SIGURG) }
