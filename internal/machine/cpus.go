package machine

import (
	"fmt"

	"github.com/takt/takt/rt"
)

// CPUDir is the sysfs directory that describes the CPUs.
const CPUDir = "sys/devices/system/cpu/"

// CPUList returns the CPUs that the file name in [CPUDir] lists, such as "online" or "isolated".
func (r Root) CPUList(name string) rt.CPUSet { return cpuSet(r.text(CPUDir + name)) }

// cpuSet parses a list of CPUs. A malformed list gives an empty set.
func cpuSet(list string) rt.CPUSet {
	cpus, _ := rt.ParseCPUSet(list)
	return cpus
}

// siblings returns the CPUs that share a core with any of cpus.
func (r Root) siblings(cpus rt.CPUSet) (siblings rt.CPUSet) {
	for _, cpu := range cpus {
		siblings = append(siblings, r.CPUList(fmt.Sprintf("cpu%d/topology/thread_siblings_list", cpu))...)
	}
	return siblings
}

// A Choice divides the CPUs between the measuring threads and the process's other threads.
type Choice struct {
	Measured rt.CPUSet // the CPUs to measure
	Others   rt.CPUSet // the CPUs for the process's other threads; empty if no CPU is left for them
}

// ChooseCPUs chooses the CPUs to measure: requested or, if that is empty, inherited, the process's affinity. The other threads get
// the rest of inherited, on other cores than the measured CPUs if possible. It is an error to request an offline CPU.
func (r Root) ChooseCPUs(requested, inherited rt.CPUSet) (Choice, error) {
	if len(requested) == 0 {
		return Choice{Measured: inherited}, nil
	}
	online := r.CPUList("online")
	offline := requested.Without(online)
	if len(offline) > 0 && len(online) > 0 {
		return Choice{}, fmt.Errorf("CPU %v is offline or absent; the online CPUs are %v", offline, online)
	}
	c := Choice{Measured: requested.Without(nil), Others: inherited.Without(requested)}
	otherCores := c.Others.Without(r.siblings(requested))
	if len(otherCores) > 0 {
		c.Others = otherCores
	}
	return c, nil
}

// Common returns the CPUs that are in both sets.
func Common(a, b rt.CPUSet) rt.CPUSet { return a.Without(a.Without(b)) }

// Overlap reports whether two sets share a CPU.
func Overlap(a, b rt.CPUSet) bool { return len(Common(a, b)) > 0 }

// HyperVTimer is the [Root.TimerDevice] of a Hyper-V guest.
const HyperVTimer = "Hyper-V clockevent"

// TimerDevice returns the name of the device that gives cpu its timer interrupts, or "".
func (r Root) TimerDevice(cpu int) string {
	return r.text(fmt.Sprintf("sys/devices/system/clockevents/clockevent%d/current_device", cpu))
}
