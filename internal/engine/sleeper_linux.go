package engine

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/sysnum"
)

// A sleeper is a clock_nanosleep that another thread can cut short. A wait on
// something else before it would wake the CPU early, out of its deep idle state
// and with warm caches, and so flatter the machine.
type sleeper struct {
	until    sysnum.Timespec
	reading  sysnum.Timespec // scratch for now
	wall     bool            // its times are on CLOCK_REALTIME, and not CLOCK_MONOTONIC
	state    uint32
	pid, tid int
}

// bind ties the sleeper to the calling thread, to which the goroutine is locked.
func (s *sleeper) bind() { s.pid, s.tid = unix.Getpid(), unix.Gettid() }

// now reads the sleeper's clock. The runtime's way to the wall clock is not safe in syscall state, so that takes a system call.
//
//go:nosplit
//go:norace
func (s *sleeper) now() int64 {
	if !s.wall {
		return nanotime()
	}
	_, _, _ = syscall.RawSyscall6(sysnum.ClockGettime, unix.CLOCK_REALTIME, uintptr(unsafe.Pointer(&s.reading)), 0, 0, 0, 0)
	return s.reading.Sec*1e9 + s.reading.Nsec
}

// sleep waits until t, or until woken, and returns the time at which it ended.
//
//go:nosplit
//go:norace
func (s *sleeper) sleep(t int64) (now int64) {
	clock := uintptr(unix.CLOCK_MONOTONIC)
	if s.wall {
		clock = unix.CLOCK_REALTIME
	}
	for {
		setTimespec(&s.until, t)
		sleeps := atomic.CompareAndSwapUint32(&s.state, running, sleeping)
		if sleeps {
			if detached { // blockingSyscall would be one frame too many
				_, _, _ = syscall.RawSyscall6(sysnum.ClockNanosleep, clock, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&s.until)), 0, 0, 0)
			} else {
				_, _, _ = syscall.Syscall6(sysnum.ClockNanosleep, clock, unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&s.until)), 0, 0, 0)
			}
		}
		if s.wall { // calling s.now would be one frame too many as well
			_, _, _ = syscall.RawSyscall6(sysnum.ClockGettime, clock, uintptr(unsafe.Pointer(&s.reading)), 0, 0, 0, 0)
			now = s.reading.Sec*1e9 + s.reading.Nsec
		} else {
			now = nanotime()
		}
		if !sleeps || !atomic.CompareAndSwapUint32(&s.state, sleeping, running) || now >= t {
			return now
		}
	}
}

// wake ends the current sleep, or else the next, and returns the state it found.
//
// A signal alone would be lost on a thread about to enter the kernel, so first
// the deadline that the kernel will read is moved into the past. The signal is
// SIGURG, which the runtime already handles, and ignores if it did not send it.
func (s *sleeper) wake() (was uint32) {
	was = atomic.SwapUint32(&s.state, woken)
	if was == sleeping {
		words := (*[4]uint32)(unsafe.Pointer(&s.until))
		for i := range words {
			atomic.StoreUint32(&words[i], 0)
		}
		_ = unix.Tgkill(s.pid, s.tid, unix.SIGURG)
	}
	return was
}
