package cause

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/wait"
)

// overhead is the internal cause of parts that only accompany other parts, such as entering and leaving the kernel. It is never
// reported as the cause of a spike.
const overhead result.Cause = "overhead"

const (
	// minFaultCost is the minimum cost of a minor page fault, in ns.
	minFaultCost = 500
	// longBlock is an upper bound on a wait for a kernel lock, in ns. A thread that was blocked for longer counts as stopped.
	longBlock = 10_000_000
)

// An Explanation says why a spike happened.
type Explanation struct {
	Cause result.Cause
	// These describe the culprit: the task, interrupt or limit behind Cause. They are zero where unknown.
	Name     string
	PID      int32
	Function string
	Priority int // the real-time priority, 1 to 99; 100 under SCHED_DEADLINE; otherwise 0

	chain *Chain // the tasks that lead to the culprit of a watched thread's long cycle; nil for other spikes
}

// Explain returns the cause whose parts take up the most time in s, and its culprit. If s has no parts, or the cause of the largest
// share is unknown, Explain uses the thread's own counters instead.
func Explain(s *Spike) Explanation {
	cause, causeTime := largestCause(s.Parts, s.UsualWork)
	e := Explanation{Cause: cause}
	switch cause {
	case result.CauseUnknown:
		return explainByCounters(s)
	case result.CausePreempted, result.CauseKernel, result.CauseInterrupts, result.CauseThrottled, result.CauseBlocked, result.CauseInversion:
		e.findCulprit(s.Parts, causeTime)
	case result.CauseOverrun, result.CausePageFault:
		e.chain = s.Work
		if s.Work != nil && cause == result.CauseOverrun {
			e.Name = cmp.Or(s.Work.Links[0].File, s.Work.Links[0].Function)
		}
	}
	return e
}

// largestCause returns the cause whose parts have the largest total length, and that length in ns. It first subtracts usualWork, the
// length of a normal cycle's work, from the total for CauseOverrun.
func largestCause(parts []Part, usualWork int64) (cause result.Cause, largest int64) {
	cause = result.CauseUnknown
	type total struct {
		cause  result.Cause
		length int64
	}
	totals := make([]total, 0, 8) // in the order of their first parts
	for i := range parts {
		p := &parts[i]
		known := slices.IndexFunc(totals, func(s total) bool { return s.cause == p.cause })
		if known < 0 {
			totals = append(totals, total{p.cause, p.Length})
		} else {
			totals[known].length += p.Length
		}
	}
	for _, s := range totals {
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

// dominantPart finds the task or handler that accounts for more than half of causeTime, the total length of the parts with the given
// cause. It returns the first part of that task or handler, or nil if there is none.
func dominantPart(parts []Part, cause result.Cause, causeTime int64) *Part {
	for i := range parts {
		p := &parts[i]
		if p.cause == cause && p.Name != nameOthers && 2*sumParts(parts, p.matches) > causeTime {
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

// findCulprit sets e's culprit to the task or handler that accounts for more than half of causeTime, the total length of the parts
// with e.Cause. If there is none, e is unchanged.
func (e *Explanation) findCulprit(parts []Part, causeTime int64) {
	dominant := dominantPart(parts, e.Cause, causeTime)
	for i := range parts {
		p := &parts[i]
		if dominant != nil && p.matches(dominant) {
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
	waited := 2*s.Waited.Nanos() >= s.Length
	switch {
	case s.Rested && s.Length < 2*wait.RestLength:
		return Explanation{Cause: result.CauseThrottled, Name: NameRest}
	case !waited && 2*(s.WorkEnd-s.Due) >= s.Length:
		return Explanation{Cause: result.CauseOverrun}
	case waited && s.OutOfQuota:
		return Explanation{Cause: result.CauseThrottled, Name: NameQuota}
	case waited:
		return Explanation{Cause: result.CausePreempted}
	case s.Major > 0 || 2*minFaultCost*int64(s.Faults) >= s.Length:
		return Explanation{Cause: result.CausePageFault}
	case s.WakeTarget != never && 2*s.Held.Nanos() >= s.Length:
		return Explanation{Cause: result.CauseRuntime}
	case s.Blocked && s.Length >= longBlock:
		return Explanation{Cause: result.CauseStopped}
	}
	return Explanation{Cause: result.CauseUnknown}
}
