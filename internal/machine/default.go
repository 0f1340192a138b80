package machine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/takt/takt/rt"
)

// An Affinity says where a process may run.
type Affinity struct {
	Inherited rt.CPUSet // where it runs
	Allowed   rt.CPUSet // where its cpuset lets it pin a thread
}

// OwnAffinity returns the affinity of this process.
func OwnAffinity() (Affinity, error) {
	inherited, errInherited := rt.InheritedCPUs()
	allowed, errAllowed := rt.AllowedCPUs()
	return Affinity{Inherited: inherited, Allowed: allowed}, errors.Join(errInherited, errAllowed)
}

// A Default holds the CPUs to measure when none is named.
type Default struct {
	CPUs     rt.CPUSet
	Isolated bool      // all of CPUs are isolated; otherwise none is
	LeftOut  rt.CPUSet // those that a process with the whole machine would measure, and this one does not
}

// DefaultCPUs chooses the isolated CPUs, or the inherited ones if there are none. A process that was
// confined chooses among its own CPUs in the same way.
//
// It is an error if the process was not confined, and yet a partition keeps it off all the isolated CPUs.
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

// Last returns the CPU for a measurement that takes only one.
func (d Default) Last() rt.CPUSet { return d.CPUs[len(d.CPUs)-1:] }

// RealTimeCPUs returns the CPUs that would be reserved for real-time work: the CPUs of [Root.DefaultCPUs] if they are isolated, or else all
// of them but the first.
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

// reservedCPUs returns the isolated CPUs. If the scheduler has none, it returns the nohz_full CPUs that init does not run on: systemd's
// CPUAffinity can do the work of isolcpus.
func (r Root) reservedCPUs() rt.CPUSet {
	isolated := r.Isolated()
	if len(isolated) > 0 {
		return isolated
	}
	tickless := Common(r.CPUList("nohz_full"), r.CPUList("online"))
	return tickless.Without(r.housekeeping(nil))
}

// housekeeping returns the CPUs that a process inherits if nobody confines it. They are init's, which systemd's CPUAffinity may have
// narrowed. A container's process 1 is not the machine's init; a container is recognised by not seeing kthreadd.
func (r Root) housekeeping(isolated rt.CPUSet) rt.CPUSet {
	ordinary := r.CPUList("online").Without(isolated)
	initCPUs := Common(ordinary, cpuSet(r.Field("proc/1/status", "Cpus_allowed_list")))
	if len(initCPUs) > 0 && r.Field("proc/2/status", "Name") == "kthreadd" {
		return initCPUs
	}
	return ordinary
}

// partitionOnlyCPUs returns the isolated CPUs that only the members of their partition can use. The kernel's list of the partitions' CPUs
// may hold those of isolcpus too, which are open to all.
func (r Root) partitionOnlyCPUs() rt.CPUSet {
	inPartitions := r.partitionCPUs().Without(r.CPUList("isolated"))
	return slices.Concat(inPartitions, r.partitionCPUsBelow(cgroupDir)).Without(nil) // sorted
}
