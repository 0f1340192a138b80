// Package trace records what each measured CPU did, from the kernel's tracepoints, in perf ring buffers that overwrite themselves.
// [Recorder.Read] decodes a ring only after a spike has happened. For jitter watch, [Recorder.Follow] also reads the rings continuously;
// that stream is the feed.
package trace

// A Kind is what an Event records.
type Kind uint8

// The kinds of event. Every Event has Time and Current.
const (
	Switch       Kind = iota + 1 // Current gave the CPU to Next, and was left in State
	Wake                         // the sampling thread Next.TID became runnable; Remote if another CPU made it so
	TimerEnter                   // the CPU's own timer interrupt
	IRQEnter                     // a device's handler, or an interrupt from another CPU; Name says which
	SoftirqEnter                 // Name is its kind, such as NET_RX
	Exit                         // of the innermost of those three; Of is the kind of its entry
	Rename                       // Current has taken the new Name, as by an exec; that is "" if it has only named another task
	NMI                          // an NMI that lasted Length has just ended
	Tick                         // the kernel's tick found the task Next at Site; only a feed has these
	Boost                        // Current lent its priority to Next, a lock's holder; or Next is Current, and has let go of that lock
)

// A State is why a task left the CPU.
type State uint8

// The states.
const (
	Runnable State = iota // it was preempted, or it yielded
	Sleeping              // until something wakes it
	Blocked               // uninterruptibly: on a disk, or a lock of the kernel
	Stopped               // by a signal or a debugger
	Dead
)

// A Resched says whether the kernel had set need_resched, and so would call the scheduler as soon as it could.
type Resched uint8

// The zero Resched is that of an event which does not say.
const (
	ReschedDue Resched = iota + 1
	ReschedNotDue
)

// A Task is a thread of any process, or the idle task.
type Task struct {
	TID  int32  // as the kernel's first PID namespace numbers it; 0 is idle
	PID  int32  // of its process, as this process's namespace numbers it; 0 if unknown
	Name string // "" if the event does not say
	// Priority is on the kernel's scale, where a lower number runs first: under 0 for SCHED_DEADLINE, 99 − p for real-time priority p, and
	// from 100 for ordinary tasks. Only a Switch has it.
	Priority int32
}

// OrdinaryPriority is the Priority of a task at nice 0.
const OrdinaryPriority = 120

// An Event is one thing that a CPU did.
type Event struct {
	Time    int64 // ns on CLOCK_MONOTONIC
	Length  int64
	Kind    Kind
	Of      Kind
	State   State
	Resched Resched
	Remote  bool
	// NoExit marks an entry whose exit the kernel does not record.
	NoExit  bool
	Current Task // the task that had the CPU
	Next    Task
	Name    string
	// Stack holds the kernel's return addresses, innermost first, if they were recorded.
	Stack []uint64

	// Only a feed has these.
	Site        Site      // of a Switch's Current, or of a Tick
	Operand     uint64    // the first argument of the system call at Site, if there is one
	InInterrupt bool      // an interrupt made the Wake, and not Current
	Activity    Activity  // of a Tick
	Timer       TimerEdge // if the event begins or ends a timer's function
}

// A TimerEdge is the start or the end of a timer's function.
type TimerEdge uint8

// The zero TimerEdge is that of all other events.
const (
	TimerBegins TimerEdge = iota + 1
	TimerEnds
)

// Idle reports whether t is the idle task.
func (t Task) Idle() bool { return t.TID == 0 }

// RealTime reports whether the task runs ahead of all ordinary ones.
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
