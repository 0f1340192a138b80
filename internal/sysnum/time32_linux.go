//go:build 386 || arm || mips || mipsle

package sysnum

import "golang.org/x/sys/unix"

// System calls that take a [Timespec].
const (
	ClockGettime   = unix.SYS_CLOCK_GETTIME64
	ClockNanosleep = unix.SYS_CLOCK_NANOSLEEP_TIME64
	TimerfdSettime = unix.SYS_TIMERFD_SETTIME64
	Ppoll          = unix.SYS_PPOLL_TIME64
	Futex          = unix.SYS_FUTEX_TIME64
)
