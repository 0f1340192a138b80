package dropin

import (
	"fmt"
	"strings"

	"github.com/takt/takt/rt"
)

// A plan is one thread's part.
type plan struct {
	cpu      int // -1 for none
	policy   rt.Policy
	priority int
	interval int64 // µs
}

// cpuList reads a list in libnuma's manner: "!" takes it from the inherited CPUs,
// and "+" counts among them.
func cpuList(text string, inherited, allowed rt.CPUSet) (cpus rt.CPUSet, err error) {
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

func (o *Options) plans(inherited, allowed rt.CPUSet) (plans []plan, err error) {
	cpus, count := inherited, int(o.threads)
	if o.affinity != nil && !o.smp {
		if cpus, err = cpuList(*o.affinity, inherited, allowed); err != nil {
			return nil, err
		}
	}
	if o.smp || count == 0 {
		count = len(cpus)
	}
	policy, priority := o.policy, int(o.priority)
	if priority == 0 && (policy.RealTime() || o.spread) {
		priority = min(count+1, 99)
	}
	if priority == 0 {
		policy = rt.Other
	} else if policy != rt.RR {
		policy = rt.FIFO
	}
	for i := range count {
		p := plan{cpu: -1, policy: policy, priority: priority, interval: o.interval + int64(i)*o.distance}
		if o.smp || o.affinity != nil {
			p.cpu = cpus[i%len(cpus)]
		}
		if o.spread {
			p.priority = max(priority-i, 1)
		}
		plans = append(plans, p)
	}
	return plans, nil
}
