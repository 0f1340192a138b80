package jitter

import (
	"fmt"
	"time"
)

// The causes of a [Spike].
const (
	CausePreempted  = "preempted" // the thread was runnable, but another task had the CPU
	CauseThrottled  = "throttled"
	CausePageFault  = "page-fault"
	CauseInterrupts = "interrupts"
	CauseSteal      = "steal" // the hypervisor had the CPU
	CauseSMI        = "smi"
	CauseRuntime    = "runtime" // Go's own
	CauseUnknown    = "unknown"
)

// What one of these can plausibly cost. A cause must account for half of a spike.
const (
	faultCost     = 50_000
	interruptCost = 5_000
)

// A scene is what happened on a CPU in the stretch of time around a spike.
type scene struct {
	length time.Duration
	worst  bool // no spike of the thread in that stretch was worse

	stolen      time.Duration // at least
	smis        int64
	throttlings int64         // of the cgroup
	rtPause     time.Duration // how long the kernel stops real-time threads that overrun their share
	source      string        // the interrupt furthest above its usual rate
	count       int64
	usual       int64

	task     string // the one that best explains a wait
	outranks bool
	only     bool
}

// waited reports whether most of the spike was spent waiting for the CPU.
func (s *spike) waited() bool { return 2*s.Waited.Nanos() >= s.late }

// explain weighs the evidence. What was measured on the thread itself goes before
// what merely happened at about that time.
func (s *spike) explain() Spike {
	out := Spike{At: Nanos(s.at), Latency: Nanos(s.late), Cause: CauseUnknown}
	note := func(cause string, proves bool, format string, args ...any) {
		out.Evidence = append(out.Evidence, fmt.Sprintf(format, args...))
		if proves && out.Cause == CauseUnknown {
			out.Cause = cause
		}
	}
	var at scene
	if s.scene != nil {
		at = *s.scene
	}
	late, within := time.Duration(s.late), Nanos(at.length)
	if s.rested {
		note(CauseThrottled, late < 4*time.Millisecond, "takt made the thread rest, as it had held its CPU too long")
	}
	if s.waited() && at.throttlings > 0 && late > time.Millisecond {
		note(CauseThrottled, true, "the cgroup ran out of CPU quota %d times within %v", at.throttlings, within)
	}
	if s.waited() && !at.outranks && at.rtPause > 0 && (late-at.rtPause).Abs() < at.rtPause/5 {
		note(CauseThrottled, true, "the kernel stops real-time threads for %v when they use up their share", at.rtPause)
	}
	if s.Waited > 0 {
		note(CausePreempted, s.waited(), "waited %v for the CPU", Nanos(s.Waited.Nanos()))
	} else if s.Timed {
		note(CauseUnknown, false, "no wait for the CPU was seen")
	}
	if s.waited() && at.task != "" {
		if at.only {
			out.Culprit = at.task
		}
		note(CausePreempted, true, "%s %s", at.task, map[bool]string{true: "ran there at the same or a higher priority", false: "was the busiest task there"}[at.outranks])
	}
	if s.Faults > 0 {
		note(CausePageFault, s.Major > 0 || 2*faultCost*int64(s.Faults) >= s.late, "%d page faults, %d of them major", s.Faults, s.Major)
	}
	if held := s.Held.Nanos(); held > 0 {
		note(CauseRuntime, 2*held >= s.late, "the call began %v after the kernel woke the thread", Nanos(held))
	}
	if s.Blocked {
		note(CauseUnknown, false, "was blocked outside its own sleep, as by SIGSTOP, a debugger or a frozen cgroup")
		return out
	}
	// These need the thread's word that nothing else held it up.
	alone := at.worst && s.Timed
	if at.smis > 0 {
		note(CauseSMI, alone, "%d system management interrupts within %v", at.smis, within)
	}
	if at.stolen > 0 {
		note(CauseSteal, alone && late > time.Millisecond && 2*at.stolen >= late, "the hypervisor took at least %v more than usual within %v", Nanos(at.stolen), within)
	}
	if at.source != "" {
		note(CauseInterrupts, alone && 2*interruptCost*(at.count-at.usual) >= s.late, "%s: %d within %v, where %d are usual", at.source, at.count, within, at.usual)
		if out.Cause == CauseInterrupts {
			out.Culprit = at.source
		}
	}
	return out
}
