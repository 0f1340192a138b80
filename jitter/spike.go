package jitter

import (
	"time"

	"github.com/takt/takt/internal/measure/cause"
)

// A Spike is one of the worst cycles.
type Spike struct {
	At       Nanos     `json:"at_ns"`         // its oldest unserved deadline, from the start of the run
	Time     time.Time `json:"time,omitzero"` // that deadline on the wall clock, in UTC
	Latency  Nanos     `json:"latency_ns"`
	Cause    Cause     `json:"cause"`
	Culprit  string    `json:"culprit,omitempty"` // the task, interrupt or limit, where it is known
	Evidence []string  `json:"evidence,omitempty"`
	AllCPUs  bool      `json:"all_cpus,omitempty"` // every thread had a spike then
	// Parts say what the CPU did from the deadline on, in order of time. They add up to Latency.
	// A spike has none if the kernel's record could not be had.
	Parts []Part `json:"parts,omitempty"`
	// Tracks say what each measured CPU did, from a millisecond before the deadline until the cycle began.
	// That of the spike's own CPU comes first. Only the 16 worst spikes of a traced run have them.
	Tracks []Track `json:"tracks,omitempty"`
}

// A Part is a stretch of a spike.
type Part struct {
	Kind   PartKind `json:"kind"`
	Name   string   `json:"name,omitempty"` // of the task, handler, softirq or limit
	PID    int      `json:"pid,omitempty"`
	Length Nanos    `json:"ns"`
	// Function is where in the kernel the task was. It needs [TraceStacks].
	Function string `json:"function,omitempty"`
}

// A Track is what one CPU did around a spike. Where no slice lies it was idle, unless some are omitted.
type Track struct {
	CPU int `json:"cpu"`
	// Slices are in order of their start. An interrupt lies within the task or the softirq that it broke into.
	Slices []Slice `json:"slices"`
	// Omitted counts the shortest slices, for which there was no room.
	Omitted int `json:"omitted,omitempty"`
}

// A Slice is the turn of a task or a handler, or a time that is not on record.
type Slice struct {
	Kind   PartKind `json:"kind"` // PartTask, PartIRQ, PartSoftirq, PartNMI or PartUnknown
	Name   string   `json:"name,omitempty"`
	PID    int      `json:"pid,omitempty"`
	At     Nanos    `json:"at_ns"` // from the spike's deadline; negative before it
	Length Nanos    `json:"ns"`    // 0 where the kernel records only the start
	// Stack is the kernel's stack that an interrupt broke into, innermost first. It needs [TraceStacks].
	Stack []string `json:"stack,omitempty"`
}

// A PartKind says what a CPU was doing.
type PartKind = cause.PartKind

// The kinds of [Part].
const (
	PartTimerLate PartKind = cause.PartTimerLate // the timer had not yet fired, the CPU had not yet left idle, or it stalled
	PartSlack     PartKind = cause.PartSlack     // the kernel was still free to put a watched thread's timer off
	PartTask      PartKind = cause.PartTask      // another task had the CPU
	PartIRQ       PartKind = cause.PartIRQ
	PartSoftirq   PartKind = cause.PartSoftirq
	PartNMI       PartKind = cause.PartNMI
	PartThrottled PartKind = cause.PartThrottled // a limit kept the thread off the CPU
	PartFault     PartKind = cause.PartFault     // the thread waited for a page
	PartStopped   PartKind = cause.PartStopped   // by a signal or a debugger
	PartHardware  PartKind = cause.PartHardware  // a poll got nowhere, and the kernel did nothing
	PartOwn       PartKind = cause.PartOwn       // the thread itself, or Go's runtime on its behalf
	PartUnknown   PartKind = cause.PartUnknown   // the record does not say
)

// A Cause is the kind of thing that made a cycle late.
type Cause = cause.Kind

// The causes of a [Spike].
const (
	CausePreempted  Cause = cause.Preempted // the thread could run, but another task had the CPU
	CauseKernel     Cause = cause.Kernel    // a task of lower priority would not yield: the case for PREEMPT_RT
	CauseTimerLate  Cause = cause.TimerLate // nothing here kept the thread from running: idle exit, interrupts off, firmware or the host
	CauseSlack      Cause = cause.Slack     // a watched thread's timer slack
	CauseInterrupts Cause = cause.Interrupts
	CauseThrottled  Cause = cause.Throttled
	CausePageFault  Cause = cause.PageFault
	CauseStopped    Cause = cause.Stopped
	CauseOverrun    Cause = cause.Overrun  // the thread was still at the previous cycle's work
	CauseHardware   Cause = cause.Hardware // a gap in a poll in which the kernel did nothing: the hardware, the firmware or the host
	CauseRuntime    Cause = cause.Runtime  // Go's own
	CauseUnknown    Cause = cause.Unknown

	// These two are found only in saved results of the first release.
	CauseSteal Cause = "steal"
	CauseSMI   Cause = "smi"
)

// A Ranking sums up, by culprit, every spike of a run that was later than Threshold.
type Ranking struct {
	Threshold Nanos     `json:"threshold_ns"`
	Culprits  []Culprit `json:"culprits"` // the one that cost the most time first
	// Wider ranks all the spikes over 100 µs, if a limit has set Threshold higher. So a generous limit hides no culprit from a comparison.
	Wider *Ranking `json:"wider,omitempty"`
}

// First returns the culprit that cost the most time, and the threshold of its spikes. If no spike passed
// Threshold, it looks in Wider. The culprit is nil if there is none, or if r is nil.
func (r *Ranking) First() (first *Culprit, threshold Nanos) {
	switch {
	case r == nil:
		return nil, Unknown
	case len(r.Culprits) > 0:
		return &r.Culprits[0], r.Threshold
	case r.Wider != nil:
		return r.Wider.First()
	}
	return nil, r.Threshold
}

// A Culprit is what some of a run's spikes have in common.
type Culprit struct {
	Cause    Cause  `json:"cause"`
	Name     string `json:"name,omitempty"`     // empty where the cause has no culprit, or none is known
	PID      int    `json:"pid,omitempty"`      // left out if several processes had that name
	Function string `json:"function,omitempty"` // as in Part, of its worst spike
	Priority int    `json:"priority,omitempty"` // the highest, of a real-time task; 100 under SCHED_DEADLINE
	Spikes   Count  `json:"spikes"`
	Worst    Nanos  `json:"worst_ns"`
	Lost     Nanos  `json:"lost_ns"`           // the sum of its spikes' latencies
	Beat     Nanos  `json:"beat_ns,omitempty"` // the interval at which it recurs, if it does
	Span     Nanos  `json:"span_ns,omitempty"` // from its first spike to its last
}

// A Recurrence says that some of a thread's spikes lie whole multiples of an interval apart.
type Recurrence struct {
	Interval Nanos `json:"interval_ns"`
	Spikes   int   `json:"spikes"`
}
