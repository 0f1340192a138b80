package sched

import (
	"math/bits"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// self is the thread ID that system calls take to mean the calling thread.
const self = 0

// ReadPolicy reads the calling thread's Policy, Priority and Nice, in one system call.
//
//go:nosplit
//go:norace
func (s *Settings) ReadPolicy() { s.readPolicy(self) }

//go:nosplit
//go:norace
func (s *Settings) readPolicy(tid uintptr) {
	var attr unix.SchedAttr
	_, _, errno := syscall.RawSyscall6(unix.SYS_SCHED_GETATTR, tid, uintptr(unsafe.Pointer(&attr)), unix.SizeofSchedAttr, 0, 0, 0)
	s.Policy = attr.Policy
	s.Priority = attr.Priority
	s.Nice = attr.Nice
	if errno != 0 {
		s.Policy = NoPolicy
	}
}

// ReadRunning sets s.CPU to the CPU on which the calling thread runs now, and s.Slack to its timer slack, in two system calls. Use
// it only for a pinned thread.
//
//go:nosplit
//go:norace
func (s *Settings) ReadRunning() {
	_, _, _ = syscall.RawSyscall6(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&s.CPU)), 0, 0, 0, 0, 0)
	slack, _, _ := syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_GET_TIMERSLACK, 0, 0, 0, 0, 0)
	s.Slack = int64(slack)
}

// ReadPin sets s.CPU to the CPU to which the calling thread is pinned, or to None, in one system call. allowed reports whether the thread
// may still run on the previous s.CPU. It is true if the previous s.CPU was None.
func (s *Settings) ReadPin() (allowed bool) {
	var cpus cpuMask
	count, first := cpus.read(self)
	allowed = count == 0 || s.CPU == None || cpus.has(s.CPU)
	s.CPU = None
	if count == 1 {
		s.CPU = first
	}
	return allowed
}

// ReadOther reads the Policy, Priority and Nice of thread tid, without interrupting it. If the thread is no longer
// allowed on s.CPU, ReadOther sets s.CPU to the thread's first allowed CPU. ReadOther returns false if the thread is gone.
func (s *Settings) ReadOther(tid int) (ok bool) {
	s.readPolicy(uintptr(tid))
	var cpus cpuMask
	count, first := cpus.read(uintptr(tid))
	if !cpus.has(s.CPU) {
		s.CPU = first
	}
	return s.Policy != NoPolicy && count > 0
}

// maxCPUs is the largest number of CPUs that Linux can be built for.
const maxCPUs = 8192

// A cpuMask holds the CPUs that a thread is allowed on.
type cpuMask [maxCPUs / bits.UintSize]uint

// read fills m with the affinity of thread tid, and returns the number of CPUs and the first of them. count is 0 on an error.
func (m *cpuMask) read(tid uintptr) (count int, first int32) {
	size, _, errno := syscall.RawSyscall(unix.SYS_SCHED_GETAFFINITY, tid, unsafe.Sizeof(*m), uintptr(unsafe.Pointer(m)))
	if errno != 0 {
		return 0, None
	}
	for i, word := range m[:size/unsafe.Sizeof(m[0])] {
		if count == 0 {
			first = int32(i*bits.UintSize + bits.TrailingZeros(word))
		}
		count += bits.OnesCount(word)
	}
	return count, first
}

func (m *cpuMask) has(cpu int32) bool {
	return cpu != None && m[cpu/bits.UintSize]>>(cpu%bits.UintSize)&1 != 0
}
