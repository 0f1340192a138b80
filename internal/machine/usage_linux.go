package machine

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// ThreadUsage reads the calling thread's usage.
func ThreadUsage() Usage {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_THREAD, &u) // fails only on bad arguments
	return Usage{
		CPU:         cpuTime(unix.CLOCK_THREAD_CPUTIME_ID),
		User:        time.Duration(u.Utime.Nano()),
		System:      time.Duration(u.Stime.Nano()),
		Voluntary:   int64(u.Nvcsw),
		Involuntary: int64(u.Nivcsw),
		Minor:       int64(u.Minflt),
		Major:       int64(u.Majflt),
		Migrations:  parseCount(Host.Field("proc/thread-self/sched", "se.nr_migrations")),
	}
}

// ProcessCPU returns the CPU time of all the process's threads.
func ProcessCPU() time.Duration { return cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID) }

func cpuTime(clock int32) time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(clock, &ts) // fails only on bad arguments
	return time.Duration(ts.Nano())
}

// MoveThread sets the affinity of the thread tid to the CPUs in cpus that the kernel allows. If it allows none, nothing changes.
func MoveThread(tid int, cpus rt.CPUSet) {
	var mask unix.CPUSet
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	_ = unix.SchedSetaffinity(tid, &mask)
}

// timerResolution returns the resolution of the kernel's timers on CLOCK_MONOTONIC.
func timerResolution() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC, &ts) // fails only on bad arguments
	return time.Duration(ts.Nano())
}
