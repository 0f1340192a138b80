package isolate

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A settingsProbe notices, without allocating, that a thread's policy, priority or CPUs have changed.
type settingsProbe struct{ now, before rawSettings }

type rawSettings struct {
	attr unix.SchedAttr
	cpus [8192 / 64]uint64 // a bit for each CPU that Linux can have
}

// changed compares the calling thread's settings with those at the previous call.
func (p *settingsProbe) changed() bool {
	p.before = p.now
	_, _, _ = unix.RawSyscall6(unix.SYS_SCHED_GETATTR, 0, uintptr(unsafe.Pointer(&p.now.attr)), unix.SizeofSchedAttr, 0, 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(p.now.cpus), uintptr(unsafe.Pointer(&p.now.cpus)))
	return p.now != p.before
}
