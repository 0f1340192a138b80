//go:build !(386 || arm || mips || mipsle)

package sysnum

import "golang.org/x/sys/unix"

// System calls that take a [Timespec].
const (
	ClockGettime   = unix.SYS_CLOCK_GETTIME
	ClockNanosleep = unix.SYS_CLOCK_NANOSLEEP
	TimerfdSettime = unix.SYS_TIMERFD_SETTIME
	Ppoll          = unix.SYS_PPOLL
	Futex          = unix.SYS_FUTEX
)
