package result

import "time"

// A Spike is one of a thread's worst cycles, with what is known of its cause.
type Spike struct {
	At       Nanos     `json:"at_ns"`         // the cycle's oldest unserved deadline, from the start of the run
	Time     time.Time `json:"time,omitzero"` // that deadline on the wall clock, in UTC
	Latency  Nanos     `json:"latency_ns"`
	Cause    Cause     `json:"cause"`
	Culprit  string    `json:"culprit,omitempty"`  // the task, interrupt or limit, where it is known
	Summary  string    `json:"summary,omitempty"`  // why a watched thread's cycle was long, in one sentence
	Evidence []string  `json:"evidence,omitempty"` // sentences on what else was seen
	AllCPUs  bool      `json:"all_cpus,omitempty"` // every thread had a spike at the same time
	// Parts say what the CPU did from the deadline on. They add up to Latency.
	// The first sixteen are in order of time; a later part is added to an earlier one of the same name.
	// A spike has none if the kernel's trace was not available.
	Parts []Part `json:"parts,omitempty"`
	// Tracks say what each measured CPU did, from a millisecond before the deadline until the cycle began.
	// The track of the spike's own CPU comes first. Only the 16 worst spikes of a traced run have tracks.
	Tracks []Track `json:"tracks,omitempty"`
	// Chain leads from a watched thread to the culprit of its long cycle. The task of each link waited for the task of the next.
	Chain []Link `json:"chain,omitempty"`
}

// A Link says what one task mostly did while the previous task in the chain waited.
type Link struct {
	Name     string    `json:"name"`
	PID      int       `json:"pid,omitempty"`
	Priority int       `json:"priority,omitempty"` // the task's real-time priority, if any; 100 under SCHED_DEADLINE
	State    LinkState `json:"state"`
	At       Nanos     `json:"at_ns"` // the start of the time that the link describes, from the spike's deadline
	Length   Nanos     `json:"ns"`
	By       string    `json:"by,omitempty"`       // the task that preempted this task, or the interrupt that woke it
	Function string    `json:"function,omitempty"` // the function in which the task ran or waited; the library, if it ran in several
	File     string    `json:"file,omitempty"`     // the file on which the task waited
}

// A LinkState says what the task of a [Link] did.
type LinkState string

// The states of a [Link].
const (
	LinkWaited    LinkState = "waited"    // the task waited for the task of the next link
	LinkSlept     LinkState = "slept"     // the task slept until a timer woke it
	LinkDevice    LinkState = "device"    // the task waited until an interrupt woke it
	LinkRan       LinkState = "ran"       // the task was running
	LinkPreempted LinkState = "preempted" // the task was runnable, but other tasks had its CPU
	LinkHeld      LinkState = "held"      // something else kept the task from running, such as interrupts or throttling
	LinkUnknown   LinkState = "unknown"   // the task waited, and the trace does not say for what
)

// A Part is a portion of a spike's latency in which the CPU did one thing.
type Part struct {
	Kind   PartKind `json:"kind"`
	Name   string   `json:"name,omitempty"` // the name of the task, interrupt handler, softirq or throttling limit
	PID    int      `json:"pid,omitempty"`
	Length Nanos    `json:"ns"`
	// Function is where in the kernel the task was. It needs [TraceStacks].
	Function string `json:"function,omitempty"`
}

// A Track is what one CPU did around a spike. The CPU was idle wherever there is no slice, unless Omitted is positive.
type Track struct {
	CPU int `json:"cpu"`
	// Slices are in order of their start. An interrupt lies within the task or the softirq that it interrupted.
	Slices []Slice `json:"slices"`
	// Omitted is the number of slices left out for lack of room. They are the shortest.
	Omitted int `json:"omitted,omitempty"`
}

// A Slice is a span of time in which one task or handler ran on a CPU, or which the trace does not cover.
type Slice struct {
	Kind   PartKind `json:"kind"` // PartTask, PartIRQ, PartSoftirq, PartNMI or PartUnknown
	Name   string   `json:"name,omitempty"`
	PID    int      `json:"pid,omitempty"`
	At     Nanos    `json:"at_ns"` // the slice's start, from the spike's deadline; negative if before the deadline
	Length Nanos    `json:"ns"`    // 0 where the kernel records only the start
	// Stack is the kernel stack of the code that an interrupt interrupted, innermost first. It needs [TraceStacks].
	Stack []string `json:"stack,omitempty"`
}

// A PartKind says what a CPU was doing.
type PartKind string

// The kinds of [Part].
const (
	PartTimerLate PartKind = "timer-late"  // the timer had not yet fired, the CPU had not yet left idle, or it stalled
	PartSlack     PartKind = "timer-slack" // a watched thread's timer slack still let the kernel delay its timer
	PartTask      PartKind = "task"        // another task had the CPU
	PartIRQ       PartKind = "irq"
	PartSoftirq   PartKind = "softirq"
	PartNMI       PartKind = "nmi"
	PartThrottled PartKind = "throttled" // a limit kept the thread off the CPU
	PartFault     PartKind = "fault"     // the thread waited for a page
	PartBlocked   PartKind = "blocked"   // a watched thread blocked during its work
	PartStopped   PartKind = "stopped"   // a signal or a debugger had stopped the thread
	PartHardware  PartKind = "hardware"  // a polling thread made no progress, and the kernel did nothing
	PartOwn       PartKind = "own"       // the thread itself ran, or Go's runtime on its behalf
	PartUnknown   PartKind = "unknown"   // the trace does not say
)

// A Cause is the kind of thing that made a cycle late.
type Cause string

// The causes of a [Spike].
const (
	CausePreempted  Cause = "preempted"   // the thread could run, but another task had the CPU
	CauseKernel     Cause = "kernel"      // a task of lower priority would not yield, which PREEMPT_RT addresses
	CauseTimerLate  Cause = "timer-late"  // a late wake-up: idle exit, interrupts off, firmware or the host
	CauseSlack      Cause = "timer-slack" // a watched thread's timer slack delayed its timer
	CauseInterrupts Cause = "interrupts"
	CauseThrottled  Cause = "throttled"
	CausePageFault  Cause = "page-fault"
	CauseStopped    Cause = "stopped"
	CauseOverrun    Cause = "overrun" // the previous cycle's work, or a watched cycle's own, ran long
	CauseBlocked    Cause = "blocked" // a watched thread waited, within its work, for a thread, a file or a device
	// CauseInversion is priority inversion: the thread waited for a thread of lower priority, which a task with a priority between
	// theirs had preempted.
	CauseInversion Cause = "inversion"
	CauseHardware  Cause = "hardware" // a gap in a poll in which the kernel did nothing: the hardware, the firmware or the host
	CauseRuntime   Cause = "runtime"  // Go's runtime delayed the thread
	CauseUnknown   Cause = "unknown"

	// These two are found only in saved results of the first release.
	CauseSteal Cause = "steal"
	CauseSMI   Cause = "smi"
)

// A Recurrence says that some of a thread's spikes lie whole multiples of an interval apart.
type Recurrence struct {
	Interval Nanos `json:"interval_ns"`
	Spikes   int   `json:"spikes"` // how many spikes fit the interval
}
