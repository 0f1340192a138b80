package cause

// A Kind is the kind of thing that made a cycle late.
type Kind string

// The kinds, as package jitter documents them.
const (
	Preempted  Kind = "preempted"
	Kernel     Kind = "kernel"
	TimerLate  Kind = "timer-late"
	Slack      Kind = "timer-slack"
	Interrupts Kind = "interrupts"
	Throttled  Kind = "throttled"
	PageFault  Kind = "page-fault"
	Stopped    Kind = "stopped"
	Overrun    Kind = "overrun"
	Runtime    Kind = "runtime"
	Hardware   Kind = "hardware"
	Unknown    Kind = "unknown"

	// overhead marks parts that only go with the others, and are never a cause.
	overhead Kind = "overhead"
)

const (
	// faultFloor is the least that a minor page fault costs, in ns.
	faultFloor = 500
	// longBlock is longer than a thread waits for any lock of the kernel, in ns.
	longBlock = 10_000_000
)

// An Explanation says why a spike happened.
type Explanation struct {
	Cause Kind
	// These describe the culprit, if one is known.
	Name     string
	PID      int32
	Function string
	Priority int // of a real-time task; 100 under SCHED_DEADLINE
}

// Explain finds the cause that has the largest share of a spike's parts. Without
// parts, or where the record is missing, it goes by what the thread's own counters prove.
func Explain(s *Spike) Explanation {
	e := Explanation{Cause: Unknown}
	var largest int64
	for i := range s.Parts {
		share := sumParts(s.Parts, func(p *Part) bool { return p.cause == s.Parts[i].cause })
		if share > largest && s.Parts[i].cause != overhead {
			largest = share
			e.Cause = s.Parts[i].cause
		}
	}
	switch e.Cause {
	case Unknown:
		return explainByCounters(s)
	case Preempted, Kernel, Interrupts, Throttled:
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

// findCulprit names whoever took more than half of the cause's share. Among equals, nobody is named.
func (e *Explanation) findCulprit(parts []Part, share int64) {
	for i := range parts {
		p := &parts[i]
		if p.cause == e.Cause && p.Name != nameOthers && 2*sumParts(parts, p.like) > share {
			e.Name = p.Name
			e.PID = p.PID
			e.Priority = max(e.Priority, p.priority)
			if p.Function != "" {
				e.Function = p.Function
			}
		}
	}
}

// explainByCounters needs a counter to account for half of the spike. The kernel's count of
// waiting leaves out time behind code that cannot be preempted, so a small one proves nothing.
func explainByCounters(s *Spike) Explanation {
	waited := 2*s.Waited.Nanos() >= s.Late
	switch {
	case s.Rested && s.Late < 2*restLength:
		return Explanation{Cause: Throttled, Name: NameRest}
	case !waited && 2*(s.WorkEnd-s.Due) >= s.Late:
		return Explanation{Cause: Overrun}
	case waited && s.OutOfQuota:
		return Explanation{Cause: Throttled, Name: NameQuota}
	case waited:
		return Explanation{Cause: Preempted}
	case s.Major > 0 || 2*faultFloor*int64(s.Faults) >= s.Late:
		return Explanation{Cause: PageFault}
	case s.Asked != never && 2*s.Held.Nanos() >= s.Late:
		return Explanation{Cause: Runtime}
	case s.Blocked && s.Late >= longBlock:
		return Explanation{Cause: Stopped}
	}
	return Explanation{Cause: Unknown}
}
