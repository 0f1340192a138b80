package machine

import (
	"time"
	"unsafe"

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
		Migrations:  number(Host.Field("proc/thread-self/sched", "se.nr_migrations")),
	}
}

// ProcessCPU returns the CPU time of all the process's threads.
func ProcessCPU() time.Duration { return cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID) }

func cpuTime(clock int32) time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(clock, &ts) // fails only on bad arguments
	return time.Duration(ts.Nano())
}

// ThreadPolicy reads the calling thread's policy and priority, in one system call and without
// allocating. The policy is Unknown unless it is other, fifo or rr.
func ThreadPolicy() (policy rt.Policy, priority int) {
	var attr unix.SchedAttr
	_, _, errno := unix.RawSyscall6(unix.SYS_SCHED_GETATTR, 0, uintptr(unsafe.Pointer(&attr)), unix.SizeofSchedAttr, 0, 0, 0)
	policies := [...]rt.Policy{unix.SCHED_NORMAL: rt.Other, unix.SCHED_FIFO: rt.FIFO, unix.SCHED_RR: rt.RR}
	if errno != 0 || attr.Policy >= uint32(len(policies)) {
		return Unknown, 0
	}
	return policies[attr.Policy], int(attr.Priority)
}

// ThreadCPU returns the CPU that the calling thread is pinned to, or -1, in one system call and
// without allocating. It also reports whether the thread may still run on the CPU that it was on.
func ThreadCPU(was int) (cpu int, wasAllowed bool) {
	var cpus unix.CPUSet
	if unix.SchedGetaffinity(0, &cpus) != nil {
		return -1, true
	}
	wasAllowed = was < 0 || cpus.IsSet(was)
	if cpus.Count() != 1 {
		return -1, wasAllowed
	}
	for !cpus.IsSet(cpu) {
		cpu++
	}
	return cpu, wasAllowed
}

// MoveThread lets a thread run on those of cpus that the kernel allows, if there are any.
func MoveThread(tid int, cpus rt.CPUSet) {
	var mask unix.CPUSet
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	_ = unix.SchedSetaffinity(tid, &mask)
}

// timerResolution is what the kernel's timers round to.
func timerResolution() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC, &ts) // fails only on bad arguments
	return time.Duration(ts.Nano())
}
