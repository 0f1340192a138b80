package rttests

import (
	"fmt"
	"strings"

	"github.com/takt/takt/rt"
)

// A Plan holds the settings of one of cyclictest's measuring threads.
type Plan struct {
	CPU      int // the CPU to which the thread is pinned; -1 if it is not pinned
	Policy   rt.Policy
	Priority int
	Interval int64 // the thread's period, in µs
}

// CPUList parses the list of CPUs in text as libnuma does. inherited is the process's affinity. A leading "!" subtracts the list
// from inherited, and a leading "+" makes the list's numbers indexes into inherited. It returns an error if the result is empty, or
// has a CPU that is not in allowed.
func CPUList(text string, inherited, allowed rt.CPUSet) (cpus rt.CPUSet, err error) {
	list, inverse := strings.CutPrefix(strings.TrimSpace(text), "!")
	list, relative := strings.CutPrefix(list, "+")
	switch list {
	case "":
		cpus = inherited
	case "all":
		cpus = allowed
	default:
		if cpus, err = rt.ParseCPUSet(list); err != nil {
			return nil, err
		}
		for i := 0; relative && i < len(cpus); i++ {
			if cpus[i] >= len(inherited) {
				return nil, fmt.Errorf("the CPU list %q goes past the %d inherited CPUs", text, len(inherited))
			}
			cpus[i] = inherited[cpus[i]]
		}
	}
	if inverse {
		cpus = inherited.Without(cpus)
	}
	if len(cpus) == 0 || len(cpus.Without(allowed)) > 0 {
		return nil, fmt.Errorf("the CPU list %q is empty, or has CPUs that are offline or not allowed; there are %v", text, allowed)
	}
	return cpus, nil
}

// Plans returns a Plan for each thread. inherited is the process's affinity, and allowed the CPUs that it may use.
func (o *Options) Plans(inherited, allowed rt.CPUSet) (plans []Plan, err error) {
	cpus := inherited
	count := int(o.Threads)
	if o.Affinity != nil && !o.SMP {
		if cpus, err = CPUList(*o.Affinity, inherited, allowed); err != nil {
			return nil, err
		}
	}
	if o.SMP || count == 0 {
		count = len(cpus)
	}
	policy := o.Policy
	priority := int(o.Priority)
	if priority == 0 && (policy.RealTime() || o.Spread) {
		priority = min(count+1, 99)
	}
	if priority == 0 {
		policy = rt.Other
	} else if policy != rt.RR {
		policy = rt.FIFO
	}
	for i := range count {
		p := Plan{CPU: -1, Policy: policy, Priority: priority, Interval: o.Interval + int64(i)*o.Distance}
		if o.SMP || o.Affinity != nil {
			p.CPU = cpus[i%len(cpus)]
		}
		if o.Spread {
			p.Priority = max(priority-i, 1)
		}
		plans = append(plans, p)
	}
	return plans, nil
}

// ReadSaved parses args, the command line of a saved run, and returns a Plan without a CPU for each of its
// threads. It skips the flags that Parse would refuse, since cyclictest itself accepted them.
func ReadSaved(args []string, threads int) (*Options, []Plan) {
	o, _ := parseLeniently(args)
	o.Affinity = nil
	o.SMP = false
	o.Threads = int64(threads)
	plans, _ := o.Plans(rt.CPUSet{0}, nil) // Plans fails only on a bad list of CPUs, and o now has none
	return o, plans
}
