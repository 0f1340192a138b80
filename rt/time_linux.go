package rt

import (
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/sysnum"
)

func (c Clock) id() uintptr {
	return [...]uintptr{unix.CLOCK_MONOTONIC, unix.CLOCK_BOOTTIME, unix.CLOCK_REALTIME, unix.CLOCK_TAI}[c]
}

// Now returns the current time on c. Reading any clock but Monotonic costs a system call.
func (c Clock) Now() Time {
	if c == Monotonic {
		return Now()
	}
	var ts sysnum.Timespec
	if _, _, errno := syscall.RawSyscall(sysnum.ClockGettime, c.id(), uintptr(unsafe.Pointer(&ts)), 0); errno != 0 {
		panic(fmt.Sprintf("rt: read the %v clock: %v", c, errno))
	}
	return Time(ts.Sec*1e9 + ts.Nsec)
}

// SleepUntil sleeps with clock_nanosleep(TIMER_ABSTIME) until the clock reads t.
// Signals do not shorten the sleep. If t is in the past, SleepUntil returns at once.
func (c Clock) SleepUntil(t Time) error {
	t = max(t, 0)
	ts := sysnum.Timespec{Sec: int64(t / 1e9), Nsec: int64(t % 1e9)}
	for {
		_, _, errno := syscall.Syscall6(sysnum.ClockNanosleep, c.id(), unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&ts)), 0, 0, 0)
		if errno == 0 {
			return nil
		}
		if errno != unix.EINTR {
			return fmt.Errorf("sleep on the %v clock: %w", c, errno)
		}
	}
}
