package cause

import (
	"cmp"
	"slices"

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

	chain *Chain // that leads to the culprit of a long cycle
}

// Explain finds the cause that has the largest share of a spike's parts. Without
// parts, or where the trace is missing, it goes by what the thread's own counters prove.
func Explain(s *Spike) Explanation {
	cause, share := largestCause(s.Parts, s.UsualWork)
	e := Explanation{Cause: cause}
	switch cause {
	case result.CauseUnknown:
		return explainByCounters(s)
	case result.CausePreempted, result.CauseKernel, result.CauseInterrupts, result.CauseThrottled, result.CauseBlocked, result.CauseInversion:
		e.findCulprit(s.Parts, share)
	case result.CauseOverrun, result.CausePageFault:
		e.chain = s.Work
		if s.Work != nil && cause == result.CauseOverrun {
			e.Name = cmp.Or(s.Work.Links[0].File, s.Work.Links[0].Function)
		}
	}
	return e
}

// largestCause returns the cause that has the largest share of parts, and that share. usualWork is taken off that of the thread's work.
func largestCause(parts []Part, usualWork int64) (cause result.Cause, largest int64) {
	cause = result.CauseUnknown
	type share struct {
		cause  result.Cause
		length int64
	}
	shares := make([]share, 0, 8) // in the order of their first parts
	for i := range parts {
		p := &parts[i]
		known := slices.IndexFunc(shares, func(s share) bool { return s.cause == p.cause })
		if known < 0 {
			shares = append(shares, share{p.cause, p.Length})
		} else {
			shares[known].length += p.Length
		}
	}
	for _, s := range shares {
		if s.cause == result.CauseOverrun {
			s.length -= usualWork
		}
		if s.length > largest && s.cause != overhead {
			largest = s.length
			cause = s.cause
		}
	}
	return cause, largest
}

// mainPart returns a part of the task or handler that took more than half of share, the time due to cause. It is nil if none did.
func mainPart(parts []Part, cause result.Cause, share int64) *Part {
	for i := range parts {
		p := &parts[i]
		if p.cause == cause && p.Name != nameOthers && 2*sumParts(parts, p.matches) > share {
			return p
		}
	}
	return nil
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
	main := mainPart(parts, e.Cause, share)
	for i := range parts {
		p := &parts[i]
		if main != nil && p.matches(main) {
			if p.chain != nil && (e.chain == nil || p.chain.length() > e.chain.length()) {
				e.chain = p.chain
			}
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
