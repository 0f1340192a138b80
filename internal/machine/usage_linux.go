package machine

import (
	"time"

	"golang.org/x/sys/unix"
)

// ThreadUsage reads the calling thread's usage.
func ThreadUsage() Usage {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &u) // fails only on bad arguments
	return Usage{
		CPU:  cpuTime(unix.CLOCK_THREAD_CPUTIME_ID),
		User: time.Duration(u.Utime.Nano()), System: time.Duration(u.Stime.Nano()),
	}
}

// ProcessCPU returns the CPU time of all the process's threads.
func ProcessCPU() time.Duration { return cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID) }

func cpuTime(clock int32) time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(clock, &ts) // fails only on bad arguments
	return time.Duration(ts.Nano())
}
