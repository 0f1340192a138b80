package dropin

import (
	"cmp"
	"fmt"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// config converts the options to a plan for package run. inherited is the process's affinity, and allowed holds the CPUs that it
// may use.
func (r *OslatRun) config(inherited, allowed rt.CPUSet) (run.Plan, error) {
	cpus, err := rttests.CPUList(cmp.Or(r.CPUs, "all"), inherited, allowed)
	if err != nil {
		return run.Plan{}, err
	}
	c := run.Plan{
		Method:     method.Poll,
		Cycle:      method.Cycle{Memmove: r.MemmoveBytes()},
		CPUs:       cpus,
		Policy:     rt.Other,
		Duration:   r.Duration,
		CStates:    result.Keep,
		SkipCauses: true,
		RetainHeap: true,
	}
	if r.Priority > 0 {
		c.Policy = rt.FIFO
		c.Priority = int(r.Priority)
	}
	if r.Threshold > 0 {
		c.BreakOn = max(micros(r.Threshold)-time.Duration(r.displayed(0))-1, 1) // the longest gap that prints below Threshold
		c.TraceMark = true
		c.TraceText = fmt.Sprintf("oslat: Trace threshold (%d us) triggered", r.Threshold)
	}
	if r.MainCPU >= 0 {
		main := rt.CPUSet{int(r.MainCPU)}
		if len(main.Without(allowed)) > 0 {
			return c, fmt.Errorf("--cpu-main-thread: CPU %d is offline or not allowed; there are %v", r.MainCPU, allowed)
		}
		c.OtherCPUs = main.Without(cpus) // on a polled CPU, the main thread would cause gaps, or be starved
	}
	if len(c.OtherCPUs) == 0 {
		c.OtherCPUs = spareCPU(cpus, inherited, allowed)
	}
	return c, nil
}

// spareCPU returns the first CPU that is not in polled, from inherited if possible and otherwise from allowed. It returns nil if
// every CPU is polled.
func spareCPU(polled, inherited, allowed rt.CPUSet) rt.CPUSet {
	for _, cpus := range []rt.CPUSet{inherited, allowed} {
		spare := cpus.Without(polled)
		if len(spare) > 0 {
			return spare[:1]
		}
	}
	return nil
}
