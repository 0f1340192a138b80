package cause

import "time"

// A Kind is the kind of thing that made a cycle late.
type Kind string

// The kinds, as package jitter documents them.
const (
	Preempted  Kind = "preempted"
	Throttled  Kind = "throttled"
	PageFault  Kind = "page-fault"
	Interrupts Kind = "interrupts"
	Steal      Kind = "steal"
	SMI        Kind = "smi"
	Runtime    Kind = "runtime"
	Unknown    Kind = "unknown"
)

// What one of these can plausibly cost. A cause must account for half of a spike.
const (
	faultCost     = 50 * time.Microsecond
	interruptCost = 5 * time.Microsecond
	restCost      = 2 * time.Millisecond
)

// Activity is what happened on a CPU in the stretch of time around a spike.
type Activity struct {
	Length time.Duration
	Worst  bool // no spike of the thread in that stretch was worse

	Stolen      time.Duration // at least
	SMIs        int64
	Throttlings int64         // of the cgroup
	RTPause     time.Duration // how long the kernel stops real-time threads that overrun their share

	Source       string // the interrupt furthest above its usual rate
	Count, Usual int64

	Task     string // the one that best explains a wait
	Outranks bool
	Only     bool // no other task could explain it
}

// An Explanation says why a spike happened, and on what grounds.
type Explanation struct {
	Cause    Kind
	Culprit  string
	Findings []Finding
}

// add records a finding. The first that proves its cause decides.
func (e *Explanation) add(f Finding, cause Kind, proves bool) {
	e.Findings = append(e.Findings, f)
	if proves && e.Cause == Unknown {
		e.Cause = cause
	}
}

// MostlyWaited reports whether most of the spike was spent waiting for the CPU.
func (s *Spike) MostlyWaited() bool { return 2*s.Waited.Nanos() >= s.Late }

// Explain weighs the evidence. What was measured on the thread itself goes before
// what merely happened at about that time.
func Explain(s Spike) Explanation {
	e := Explanation{Cause: Unknown}
	if s.Activity == nil {
		s.Activity = new(Activity)
	}
	e.weighScheduling(s)
	late := time.Duration(s.Late)
	if s.Faults > 0 {
		e.add(faults{s.Faults, s.Major}, PageFault, s.Major > 0 || 2*faultCost*time.Duration(s.Faults) >= late)
	}
	if s.Held > 0 {
		held := time.Duration(s.Held.Nanos())
		e.add(heldBack(held), Runtime, 2*held >= late)
	}
	if s.Blocked {
		e.add(blocked{}, Unknown, false)
	} else {
		e.weighMachine(s)
	}
	return e
}

func (e *Explanation) weighScheduling(s Spike) {
	a, late, waited := s.Activity, time.Duration(s.Late), s.MostlyWaited()
	if s.Rested {
		e.add(rested{}, Throttled, late < 2*restCost)
	}
	if waited && a.Throttlings > 0 && late > time.Millisecond {
		e.add(outOfQuota{a.Throttlings, a.Length}, Throttled, true)
	}
	if waited && !a.Outranks && a.RTPause > 0 && (late-a.RTPause).Abs() < a.RTPause/5 {
		e.add(realTimePause(a.RTPause), Throttled, true)
	}
	if s.Waited > 0 || s.Timed {
		e.add(queued(s.Waited.Nanos()), Preempted, s.Waited > 0 && waited)
	}
	if waited && a.Task != "" {
		if a.Only {
			e.Culprit = a.Task
		}
		e.add(competitor{a.Task, a.Outranks}, Preempted, true)
	}
}

// weighMachine looks at what the whole CPU counted. That proves something only for the worst
// spike of its stretch, and only if the thread's own counters show that nothing else held it up.
func (e *Explanation) weighMachine(s Spike) {
	a, late := s.Activity, time.Duration(s.Late)
	alone := a.Worst && s.Timed
	if a.SMIs > 0 {
		e.add(smis{a.SMIs, a.Length}, SMI, alone)
	}
	if a.Stolen > 0 {
		e.add(stolen{a.Stolen, a.Length}, Steal, alone && late > time.Millisecond && 2*a.Stolen >= late)
	}
	if a.Source != "" {
		excess := time.Duration(a.Count - a.Usual)
		e.add(storm{a.Source, a.Count, a.Usual, a.Length}, Interrupts, alone && 2*interruptCost*excess >= late)
		if e.Cause == Interrupts {
			e.Culprit = a.Source
		}
	}
}
