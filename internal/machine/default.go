package machine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/takt/takt/rt"
)

// An Affinity says where a process may run.
type Affinity struct {
	Inherited rt.CPUSet // the CPUs that the process started with
	Allowed   rt.CPUSet // the CPUs to which the process's cpuset lets it pin a thread
}

// OwnAffinity returns the affinity of this process.
func OwnAffinity() (Affinity, error) {
	inherited, errInherited := rt.InheritedCPUs()
	allowed, errAllowed := rt.AllowedCPUs()
	return Affinity{Inherited: inherited, Allowed: allowed}, errors.Join(errInherited, errAllowed)
}

// A Default holds the CPUs to measure when the user names none.
type Default struct {
	CPUs     rt.CPUSet
	Isolated bool      // true if every CPU in CPUs is isolated, false if none is
	LeftOut  rt.CPUSet // the CPUs that an unconfined process would measure, but that are missing from CPUs
}

// DefaultCPUs chooses the CPUs to measure for a process with the affinity a: the isolated CPUs, or a.Inherited if no CPU is isolated. A
// confined process (one started under taskset, for example) applies the same rule to the CPUs in a.Inherited only.
//
// DefaultCPUs returns an error if the process is not confined, but all the isolated CPUs belong to cpuset partitions that the process is
// outside of.
func (r Root) DefaultCPUs(a Affinity) (Default, error) {
	isolated := r.reservedCPUs()
	if len(isolated) == 0 {
		return Default{CPUs: a.Inherited, LeftOut: r.CPUList("online").Without(a.Inherited)}, nil
	}
	chosen := Common(isolated, a.Inherited)
	if len(chosen) == 0 && len(r.housekeeping(isolated).Without(a.Inherited)) == 0 {
		chosen = Common(isolated, a.Allowed)
		partitionOnly := r.partitionOnlyCPUs()
		if len(chosen) == 0 && len(isolated.Without(partitionOnly)) == 0 {
			return Default{}, fmt.Errorf("CPU %v is isolated in a cpuset partition, and this process is outside it: "+
				"start it in the partition's cgroup, or name the CPUs to measure", partitionOnly)
		}
	}
	if len(chosen) == 0 {
		return Default{CPUs: a.Inherited, LeftOut: isolated}, nil
	}
	return Default{CPUs: chosen, Isolated: true, LeftOut: isolated.Without(chosen)}, nil
}

// Last returns a set with only the last of d.CPUs, for a measurement that needs a single CPU.
func (d Default) Last() rt.CPUSet { return d.CPUs[len(d.CPUs)-1:] }

// RealTimeCPUs returns the CPUs that would be reserved for real-time work. These are the CPUs of [Root.DefaultCPUs], without the
// first one if they are several and are not isolated.
func (r Root) RealTimeCPUs(a Affinity) rt.CPUSet {
	d, err := r.DefaultCPUs(a)
	switch {
	case err != nil:
		return r.Isolated()
	case d.Isolated || len(d.CPUs) < 2:
		return d.CPUs
	}
	return d.CPUs[1:]
}

// reservedCPUs returns the CPUs that are isolated by isolcpus or by a cpuset partition. If there are none, it returns the nohz_full CPUs
// outside init's affinity, because systemd's CPUAffinity setting can keep processes off a CPU in place of isolcpus.
func (r Root) reservedCPUs() rt.CPUSet {
	isolated := r.Isolated()
	if len(isolated) > 0 {
		return isolated
	}
	tickless := Common(r.CPUList("nohz_full"), r.CPUList("online"))
	return tickless.Without(r.housekeeping(nil))
}

// housekeeping returns the CPUs that an unconfined process inherits: the online CPUs that are in init's affinity and not in isolated.
// systemd's CPUAffinity setting may have narrowed init's affinity. In a container, process 1 is not the machine's init, so its affinity
// is ignored. If process 2 is not kthreadd, this process is taken to be in a container.
func (r Root) housekeeping(isolated rt.CPUSet) rt.CPUSet {
	ordinary := r.CPUList("online").Without(isolated)
	initCPUs := Common(ordinary, cpuSet(r.Field("proc/1/status", "Cpus_allowed_list")))
	if len(initCPUs) > 0 && r.Field("proc/2/status", "Name") == "kthreadd" {
		return initCPUs
	}
	return ordinary
}

// partitionOnlyCPUs returns the CPUs of the isolated cpuset partitions. Only a member of a partition can use its CPUs. The kernel's file
// cpuset.cpus.isolated may also list the CPUs of isolcpus, which any process can use, so they are removed from that list.
func (r Root) partitionOnlyCPUs() rt.CPUSet {
	inPartitions := r.partitionCPUs().Without(r.CPUList("isolated"))
	return slices.Concat(inPartitions, r.partitionCPUsBelow(cgroupDir)).Without(nil) // sorted
}
