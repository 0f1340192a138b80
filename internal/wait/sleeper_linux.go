package wait

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/internal/sysnum"
)

// A Sleeper is a clock_nanosleep that another thread can interrupt. It makes no other wait first: that would
// bring the CPU out of its deep idle state early and warm its caches, so the measured latency would be too low.
type Sleeper struct {
	Wall bool // its times are on CLOCK_REALTIME, and not CLOCK_MONOTONIC

	until    sysnum.Timespec
	reading  sysnum.Timespec // scratch for Now
	state    uint32
	pid, tid int
}

// Bind ties the sleeper to the calling thread, to which the goroutine is locked.
func (s *Sleeper) Bind() { s.pid, s.tid = unix.Getpid(), unix.Gettid() }

// Now reads the sleeper's clock. The runtime's wall clock is not safe in syscall state, so Wall costs a system call.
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

// Sleep waits until t, or until woken, and returns the time at which it ended.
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
		if s.Wall { // calling s.Now would exceed it too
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
// A signal alone would be lost on a thread about to enter the kernel, so first
// the deadline that the kernel will read is moved into the past.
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
// which the runtime already handles, and ignores if it did not send it.
func (s *Sleeper) Interrupt() { _ = unix.Tgkill(s.pid, s.tid, unix.SIGURG) }
