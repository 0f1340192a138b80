package result

import "time"

// A Spike is one of the worst cycles.
type Spike struct {
	At       Nanos     `json:"at_ns"`         // its oldest unserved deadline, from the start of the run
	Time     time.Time `json:"time,omitzero"` // that deadline on the wall clock, in UTC
	Latency  Nanos     `json:"latency_ns"`
	Cause    Cause     `json:"cause"`
	Culprit  string    `json:"culprit,omitempty"` // the task, interrupt or limit, where it is known
	Summary  string    `json:"summary,omitempty"` // why a watched thread's cycle was long, in one sentence
	Evidence []string  `json:"evidence,omitempty"`
	AllCPUs  bool      `json:"all_cpus,omitempty"` // every thread had a spike then
	// Parts say what the CPU did from the deadline on, in order of time. They add up to Latency.
	// A spike has none if the kernel's trace could not be had.
	Parts []Part `json:"parts,omitempty"`
	// Tracks say what each measured CPU did, from a millisecond before the deadline until the cycle began.
	// That of the spike's own CPU comes first. Only the 16 worst spikes of a traced run have them.
	Tracks []Track `json:"tracks,omitempty"`
	// Chain leads from a watched thread to the culprit of its long cycle. Each further link woke the one before.
	Chain []Link `json:"chain,omitempty"`
}

// A Link says what one task mostly did while the previous task in the chain waited.
type Link struct {
	Name     string    `json:"name"`
	PID      int       `json:"pid,omitempty"`
	Priority int       `json:"priority,omitempty"` // of a real-time task; 100 under SCHED_DEADLINE
	State    LinkState `json:"state"`
	At       Nanos     `json:"at_ns"` // from the spike's deadline
	Length   Nanos     `json:"ns"`
	By       string    `json:"by,omitempty"`       // the task that preempted it, or the interrupt that woke it
	Function string    `json:"function,omitempty"` // in which it ran or waited; its library, if it ran in several
	File     string    `json:"file,omitempty"`     // on which it waited
}

// A LinkState says what the task of a [Link] did.
type LinkState string

// The states of a [Link].
const (
	LinkWaited    LinkState = "waited"    // until the next link woke it
	LinkSlept     LinkState = "slept"     // until a timer woke it
	LinkDevice    LinkState = "device"    // it waited until an interrupt woke it
	LinkRan       LinkState = "ran"       // it had a CPU
	LinkPreempted LinkState = "preempted" // it could run, but other tasks had its CPU
	LinkHeld      LinkState = "held"      // something else kept it from running, such as interrupts or throttling
	LinkUnknown   LinkState = "unknown"   // it waited, and the trace does not say for what
)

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

// A Slice is the turn of a task or a handler, or a time that the trace does not cover.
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
type PartKind string

// The kinds of [Part].
const (
	PartTimerLate PartKind = "timer-late"  // the timer had not yet fired, the CPU had not yet left idle, or it stalled
	PartSlack     PartKind = "timer-slack" // the kernel was still free to put a watched thread's timer off
	PartTask      PartKind = "task"        // another task had the CPU
	PartIRQ       PartKind = "irq"
	PartSoftirq   PartKind = "softirq"
	PartNMI       PartKind = "nmi"
	PartThrottled PartKind = "throttled" // a limit kept the thread off the CPU
	PartFault     PartKind = "fault"     // the thread waited for a page
	PartBlocked   PartKind = "blocked"   // a watched thread waited within its work
	PartStopped   PartKind = "stopped"   // by a signal or a debugger
	PartHardware  PartKind = "hardware"  // a poll got nowhere, and the kernel did nothing
	PartOwn       PartKind = "own"       // the thread itself, or Go's runtime on its behalf
	PartUnknown   PartKind = "unknown"   // the trace does not say
)

// A Cause is the kind of thing that made a cycle late.
type Cause string

// The causes of a [Spike].
const (
	CausePreempted  Cause = "preempted"   // the thread could run, but another task had the CPU
	CauseKernel     Cause = "kernel"      // a task of lower priority would not yield: the case for PREEMPT_RT
	CauseTimerLate  Cause = "timer-late"  // nothing here kept the thread from running: idle exit, interrupts off, firmware or the host
	CauseSlack      Cause = "timer-slack" // a watched thread's timer slack
	CauseInterrupts Cause = "interrupts"
	CauseThrottled  Cause = "throttled"
	CausePageFault  Cause = "page-fault"
	CauseStopped    Cause = "stopped"
	CauseOverrun    Cause = "overrun"   // the thread was still at the previous cycle's work or, in a watch, ran long in its own
	CauseBlocked    Cause = "blocked"   // a watched thread waited, within its work, for a thread, a file or a device
	CauseInversion  Cause = "inversion" // it waited for a lesser thread, which a task of a priority between theirs had preempted
	CauseHardware   Cause = "hardware"  // a gap in a poll in which the kernel did nothing: the hardware, the firmware or the host
	CauseRuntime    Cause = "runtime"   // Go's own
	CauseUnknown    Cause = "unknown"

	// These two are found only in saved results of the first release.
	CauseSteal Cause = "steal"
	CauseSMI   Cause = "smi"
)

// A Recurrence says that some of a thread's spikes lie whole multiples of an interval apart.
type Recurrence struct {
	Interval Nanos `json:"interval_ns"`
	Spikes   int   `json:"spikes"`
}
