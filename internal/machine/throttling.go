package machine

import (
	"fmt"
	"time"

	"github.com/takt/takt/rt"
)

// RTRuntimeFile is the file that sets how many microseconds real-time threads may run in each period.
const RTRuntimeFile = "proc/sys/kernel/sched_rt_runtime_us"

// rtThrottling returns how long in each period real-time threads may run.
func (r Root) rtThrottling() Fact[Throttling] {
	text := r.text(RTRuntimeFile)
	runtime := parseMicroseconds(text)
	period := parseMicroseconds(r.text("proc/sys/kernel/sched_rt_period_us"))
	switch {
	case period <= 0:
		return Fact[Throttling]{}
	case text == "-1" || runtime >= period:
		return known(Throttling{})
	case runtime < 0:
		return Fact[Throttling]{}
	}
	return known(Throttling{Quota{Runtime: runtime, Period: period}})
}

// FairServerDir returns the directory of cpu's fair server, which runs starved ordinary tasks ahead of real-time tasks. The files
// "runtime" and "period" in it are in nanoseconds, and only root can read them.
func FairServerDir(cpu int) string {
	return fmt.Sprintf("sys/kernel/debug/sched/fair_server/cpu%d/", cpu)
}

// fairServer returns the quota of the fair server that has the longest runtime among cpus.
func (r Root) fairServer(cpus rt.CPUSet) Fact[Throttling] {
	kernel := r.release()
	if kernel.atLeast(1, 0) && !kernel.hasFairServer() {
		return known(Throttling{})
	}
	var longest Fact[Throttling]
	for _, cpu := range cpus {
		runtime := time.Duration(parseCount(r.text(FairServerDir(cpu) + "runtime")))
		period := time.Duration(parseCount(r.text(FairServerDir(cpu) + "period")))
		if runtime < 0 || period <= 0 {
			return Fact[Throttling]{}
		}
		longest.Known = true
		if runtime > longest.Value.Runtime {
			longest.Value.Quota = Quota{Runtime: runtime, Period: period}
		}
	}
	return longest
}
