package cause

import (
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/wait"
)

// overhead marks parts that only accompany other parts, and are never the cause of a spike.
const overhead result.Cause = "overhead"

const (
	// minFaultCost is the least that a minor page fault costs, in ns.
	minFaultCost = 500
	// longBlock is longer than a thread waits for any lock of the kernel, in ns.
	longBlock = 10_000_000
)

// An Explanation says why a spike happened.
type Explanation struct {
	Cause result.Cause
	// These describe the culprit, if one is known.
	Name     string
	PID      int32
	Function string
	Priority int // of a real-time task; 100 under SCHED_DEADLINE
}

// Explain finds the cause that has the largest share of a spike's parts. Without
// parts, or where the trace is missing, it goes by what the thread's own counters prove.
func Explain(s *Spike) Explanation {
	e := Explanation{Cause: result.CauseUnknown}
	var largest int64
	for i := range s.Parts {
		share := sumParts(s.Parts, func(p *Part) bool { return p.cause == s.Parts[i].cause })
		if share > largest && s.Parts[i].cause != overhead {
			largest = share
			e.Cause = s.Parts[i].cause
		}
	}
	switch e.Cause {
	case result.CauseUnknown:
		return explainByCounters(s)
	case result.CausePreempted, result.CauseKernel, result.CauseInterrupts, result.CauseThrottled:
		e.findCulprit(s.Parts, largest)
	}
	return e
}

func sumParts(parts []Part, match func(*Part) bool) (sum int64) {
	for i := range parts {
		if match(&parts[i]) {
			sum += parts[i].Length
		}
	}
	return sum
}

// findCulprit names the task or handler that took more than half of share, the time due to e.Cause. If none did, no culprit is named.
func (e *Explanation) findCulprit(parts []Part, share int64) {
	for i := range parts {
		p := &parts[i]
		if p.cause == e.Cause && p.Name != nameOthers && 2*sumParts(parts, p.matches) > share {
			e.Name = p.Name
			e.PID = p.PID
			e.Priority = max(e.Priority, p.priority)
			if p.Function != "" {
				e.Function = p.Function
			}
		}
	}
}

// explainByCounters explains s from the thread's own counters. A counter must account for half of the spike. The kernel's run-queue wait
// leaves out time spent behind code that cannot be preempted, so a short run-queue wait proves nothing.
func explainByCounters(s *Spike) Explanation {
	waited := 2*s.Waited.Nanos() >= s.Late
	switch {
	case s.Rested && s.Late < 2*wait.RestLength:
		return Explanation{Cause: result.CauseThrottled, Name: NameRest}
	case !waited && 2*(s.WorkEnd-s.Due) >= s.Late:
		return Explanation{Cause: result.CauseOverrun}
	case waited && s.OutOfQuota:
		return Explanation{Cause: result.CauseThrottled, Name: NameQuota}
	case waited:
		return Explanation{Cause: result.CausePreempted}
	case s.Major > 0 || 2*minFaultCost*int64(s.Faults) >= s.Late:
		return Explanation{Cause: result.CausePageFault}
	case s.Asked != never && 2*s.Held.Nanos() >= s.Late:
		return Explanation{Cause: result.CauseRuntime}
	case s.Blocked && s.Late >= longBlock:
		return Explanation{Cause: result.CauseStopped}
	}
	return Explanation{Cause: result.CauseUnknown}
}
