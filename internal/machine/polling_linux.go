package machine

import (
	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// Scheduling is how a thread is scheduled, in the kernel's numbers.
type Scheduling struct {
	Policy, Priority uint32
	Nice             int32
	CPUs             rt.CPUSet
}

// SchedulingOf reads another thread's scheduling, which does not interrupt it. It reports false if the thread is gone.
func SchedulingOf(tid int) (s Scheduling, ok bool) {
	attr, err := unix.SchedGetAttr(tid, 0)
	if err != nil {
		return s, false
	}
	const maxCPUs = 8192 // the most that Linux can be built for
	mask := unix.NewCPUSet(maxCPUs)
	if unix.SchedGetaffinityDynamic(tid, mask) != nil {
		return s, false
	}
	s = Scheduling{Policy: attr.Policy, Priority: attr.Priority, Nice: attr.Nice}
	for cpu, left := 0, mask.Count(); left > 0; cpu++ {
		if mask.IsSet(cpu) {
			s.CPUs = append(s.CPUs, cpu)
			left--
		}
	}
	return s, true
}
