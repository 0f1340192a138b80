package sysnum

import (
	"fmt"
	"math/bits"
	"sync"

	"golang.org/x/sys/unix"
)

// Check returns an error if the kernel lacks this package's system calls, or a seccomp filter refuses them. A loop that sleeps with these
// calls cannot report an error, and would busy-wait instead.
func Check() error { return check() }

var check = sync.OnceValue(func() error {
	if bits.UintSize == 64 {
		return nil // on a 64-bit machine Go's runtime needs these calls itself
	}
	// Each call gets invalid arguments. A kernel that has the call rejects them at once, with an error other than ENOSYS or EPERM.
	const invalid = ^uintptr(0)
	for _, call := range []struct {
		name string
		trap uintptr
		args [3]uintptr
	}{
		{"clock_gettime64", ClockGettime, [3]uintptr{unix.CLOCK_MONOTONIC}},
		{"clock_nanosleep_time64", ClockNanosleep, [3]uintptr{unix.CLOCK_MONOTONIC}},
		{"timerfd_settime64", TimerfdSettime, [3]uintptr{invalid}},
		{"ppoll_time64", Ppoll, [3]uintptr{0, 0, invalid}},
		{"futex_time64", Futex, [3]uintptr{invalid}},
	} {
		_, _, errno := unix.Syscall6(call.trap, call.args[0], call.args[1], call.args[2], 0, 0, 0)
		if errno == unix.ENOSYS || errno == unix.EPERM {
			const remedy = "a 32-bit build needs Linux 5.1 or later, and any seccomp filter must allow the time64 calls"
			return fmt.Errorf("%s: %w (%s)", call.name, errno, remedy)
		}
	}
	return nil
})
