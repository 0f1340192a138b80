// Package trace records what each measured CPU did, from the kernel's tracepoints, in perf ring buffers that overwrite themselves.
//
// The rings can be read in two ways. [Recorder.Read] decodes the time around a spike, after it has happened, into [Event] values. For
// jitter watch, [Recorder.Follow] also decodes the rings continuously, into [Step] values; that stream is called the feed.
//
// A sampling thread, or sampler, is takt's own thread that measures latency on one CPU.
package trace

// A Kind is what an Event records.
type Kind uint8

// The kinds of event. The comments refer to fields of [Event], and every Event also has Time and Current.
const (
	Switch       Kind = iota + 1 // a context switch from Current, which is left in State, to Next
	Wake                         // the thread Next.TID became runnable; Remote is set if another CPU woke it
	TimerEnter                   // the CPU's local timer interrupt began
	IRQEnter                     // a device's interrupt handler or an IPI began; Name says which
	SoftirqEnter                 // a softirq began; Name is its kind, such as NET_RX
	Exit                         // the innermost interrupt or softirq ended; Of is the Kind of its entry event
	Rename                       // Current was renamed to Name, as by an exec; Name is "" if Current renamed another task
	NMI                          // an NMI that lasted Length has just ended
	Tick                         // the kernel's timer tick interrupted the task Next at Site; only with Options.Feed
	// Boost is a change of priority by priority inheritance. Either Current lent its priority to Next, which holds a lock, or Next is
	// Current, and has released that lock. Next.Priority is the priority before the change.
	Boost
)

// A State is why a task left the CPU.
type State uint8

// The states.
const (
	Runnable State = iota // the task was preempted, or it yielded
	Sleeping              // the task sleeps interruptibly until it is woken
	Blocked               // the task sleeps uninterruptibly, as for a disk or a kernel lock
	Stopped               // a signal or a debugger stopped the task
	Dead
)

// A Resched says whether the kernel had set need_resched, and so would call the scheduler as soon as it could.
type Resched uint8

// The values of Resched. Zero means that the event does not record the flag.
const (
	ReschedDue Resched = iota + 1
	ReschedNotDue
)

// A Task is a thread of any process, or the idle task.
type Task struct {
	TID  int32  // the thread ID in the initial PID namespace; 0 is the idle task
	PID  int32  // the process ID in takt's own PID namespace; 0 if unknown
	Name string // "" if the event does not say
	// Priority is on the kernel's scale, where a lower number runs first: under 0 for SCHED_DEADLINE, 99 − p for real-time priority p, and
	// from 100 for ordinary tasks. Only Switch events record it.
	Priority int32
}

// OrdinaryPriority is the Priority of a task at nice 0.
const OrdinaryPriority = 120

// An Event is one thing that a CPU did.
type Event struct {
	Time      int64 // ns on CLOCK_MONOTONIC
	Length    int64 // how long an NMI took, in ns
	Kind      Kind
	EntryKind Kind  // for an Exit, the Kind of the matching entry event
	State     State // for a Switch, why Current left the CPU
	Resched   Resched
	Remote    bool // for a Wake, another CPU woke the thread
	// NoExit marks the entry of an interrupt whose exit the kernel does not record.
	NoExit  bool
	Current Task   // the task that had the CPU
	Next    Task   // the task that a Switch, Wake, Tick or Boost acts on
	Name    string // the name of the handler or softirq, or the new name in a Rename
	// Stack holds the kernel's return addresses, innermost first, if they were recorded.
	Stack []uint64

	// These are set only with Options.Feed.
	Site        Site      // where in its program the task was: Current in a Switch, Next in a Tick
	SyscallArg  uint64    // the first argument of the system call at Site, if there is one
	InInterrupt bool      // for a Wake, an interrupt or softirq woke the thread, and Current did not
	Activity    Activity  // for a Tick, what the kernel was doing for the task
	Timer       TimerEdge // nonzero if the event is the start or the end of a timer's callback
}

// A TimerEdge marks an event as the start or the end of an hrtimer's callback.
type TimerEdge uint8

// The values of TimerEdge. All other events have zero.
const (
	TimerBegins TimerEdge = iota + 1
	TimerEnds
)

// Idle reports whether t is the idle task.
func (t Task) Idle() bool { return t.TID == 0 }

// RealTime reports whether t has a real-time policy or SCHED_DEADLINE, and so runs ahead of all ordinary tasks.
func (t Task) RealTime() bool { return t.Priority < 100 }

// RealTimePriority converts kernelPriority, as in Task, to the user's scale: 1 to 99, 100 under SCHED_DEADLINE, and 0 for an ordinary task.
func RealTimePriority(kernelPriority int32) int { return max(99-int(kernelPriority), 0) }

// KernelPriority is the inverse of RealTimePriority. An ordinary task gets OrdinaryPriority.
func KernelPriority(realTimePriority int) int32 {
	if realTimePriority == 0 {
		return OrdinaryPriority
	}
	return int32(99 - realTimePriority)
}

// UnknownTID is the TID of an event's Current if the trace holds no Switch that tells which task had the CPU.
const UnknownTID = -1
