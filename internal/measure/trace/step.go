package trace

import (
	"encoding/binary"
	"fmt"

	"github.com/takt/takt/internal/machine"
)

// A StepKind is what a Step records.
type StepKind uint8

// The kinds of step. The comments refer to fields of [Step], and every Step also has Time and CPU. A field that does not apply to
// the kind may hold a value from an earlier step.
const (
	Switched        StepKind = iota + 1 // a context switch from Current, with Name and Priority, to Other; Current is left in State at Site
	SwitchedIn                          // the thread TID has been given the CPU, and is about to resume
	Woke                                // a task or an interrupt on this CPU began to wake the thread Other
	Migrated                            // the thread Other was moved to the CPU To
	Forked                              // the process Parent created the thread TID, which belongs to the process PID
	Executed                            // the process PID called exec
	Mapped                              // the process PID has mapped Length bytes of code at Site.IP
	Closing                             // the process PID is about to close the descriptor SyscallArg, or to replace it with dup2 or dup3
	TimerStarted                        // Current, at Site, armed Timer to expire between Soft and Hard; Use says what for
	TimerAlreadyDue                     // the Timer that Current has just armed was already due, so its callback will not run
	TimerExpired                        // the callback of Timer is about to run; Use says what for, and the timer's clock reads Now
	TimerDone                           // the callback that last began on this CPU has returned; Timer is not set
)

// A Step is one event of the feed, the stream that [Recorder.Follow] delivers: a change in scheduling, a timer or a process that can
// affect the timed waits of a thread. The feed covers all threads of the machine.
type Step struct {
	Time    int64 // ns on CLOCK_MONOTONIC
	Kind    StepKind
	CPU, To int // the CPU that recorded the step, and the destination CPU of a migration
	// Current is the thread that had the CPU, and Other is the thread that the step acts on. Both are TIDs in the initial PID namespace.
	Current, Other int32
	// PID and TID identify the current thread, or the new thread for Forked, in this process's PID namespace. They are 0 if unknown.
	// Woke, Migrated, TimerAlreadyDue, TimerExpired and TimerDone do not set them.
	PID, TID   int32
	Parent     int32  // the parent's PID, in the same namespace as PID
	ParentTID  int32  // the thread of Parent that made the call
	Name       []byte // the name of Current, padded with NULs; valid until the next step
	Site       Site
	SyscallArg uint64 // the first argument of the system call at Site; for Closing, the descriptor
	Length     uint64 // the size of a mapping, in bytes
	// Interrupted says that a signal has ended the system call at Site, and Current is returning from that call.
	Interrupted bool
	State       State
	// Priority and OtherPriority are the priorities of Current and Other, on the kernel's scale; see [Task.Priority].
	Priority, OtherPriority int32

	Timer           uint64 // the kernel address of the hrtimer, which identifies it
	Use             TimerUse
	Soft, Hard, Now int64 // ns on the timer's own clock; the trace does not say which clock that is
	Relative        bool  // the timer was armed with a duration, and not an absolute time
	Deferred        bool  // the callback runs outside the hard interrupt, as most do under PREEMPT_RT
}

// A Site is the place in its program at which a thread entered the kernel. It is zero for a kernel thread.
type Site struct {
	IP, SP uint64 // the instruction pointer and the stack pointer
}

// TaskName returns Name without the padding that the kernel gives it.
func (s *Step) TaskName() []byte { return cString(s.Name) }

// A TimerUse says what a timer does when it expires.
type TimerUse uint8

// The values of TimerUse. It is zero for the kernel's own timers, and for any timer that was armed in an interrupt.
const (
	Sleep  TimerUse = iota + 1 // the timer ends the wait of the thread that armed it
	Notify                     // the timer makes a descriptor readable, for whichever thread waits on it
	Signal                     // the timer sends a signal
)

// timerUses maps the name of a kernel timer callback to its use, for the timers that programs wait for.
var timerUses = map[string]TimerUse{
	sleepFunction:            Sleep,
	"timerfd_tmrproc":        Notify,
	"posix_timer_fn":         Signal,
	"it_real_fn":             Signal, // setitimer and alarm
	"alarmtimer_fired":       Notify, // every kind of wait on the two alarm clocks
	"io_cqring_timer_wakeup": Notify, // the timeout of a wait on an io_uring
}

// sleepFunction is the timer callback for nanosleep, and for the timeouts of futexes, poll, select and epoll.
const sleepFunction = "hrtimer_wakeup"

const (
	currentField = "common_pid" // the field of every tracepoint that holds the TID of the current task

	inHardIRQ    = 0x08 // TRACE_FLAG_HARDIRQ, a bit of flagsField
	inSoftirq    = 0x10 // TRACE_FLAG_SOFTIRQ, a bit of flagsField
	modeRelative = 0x01 // HRTIMER_MODE_REL
)

var (
	// wakings fires on the CPU that starts a wake-up, so it shows which timer's callback woke the thread.
	wakings = tracepoint{path: "sched/sched_waking", kind: Wake, stepKind: Woke, fields: []string{"pid", flagsField}}
	// firstWakes is the wake-up of a new thread by the thread that created it, for which wakings does not fire.
	firstWakes = tracepoint{path: "sched/sched_wakeup_new", kind: Wake, fields: []string{"pid", flagsField}}

	timerStarts = tracepoint{
		path:     "timer/hrtimer_start",
		stepKind: TimerStarted,
		site:     true,
		fields:   []string{"hrtimer", "function", "softexpires", "expires", "mode", currentField, flagsField},
	}
	// boosts shows who holds a lock with priority inheritance. No wake-up shows that if the waiter is still spinning at the unlock.
	boosts = tracepoint{path: "sched/sched_pi_setprio", kind: Boost, fields: []string{"pid", "oldprio"}}
	// timersAlreadyDue exists only in kernels that do not queue a timer which is already due.
	timersAlreadyDue = tracepoint{path: "timer/hrtimer_start_expired", stepKind: TimerAlreadyDue, fields: []string{"hrtimer", currentField}}
)

// optionalFeedPoints lists the tracepoints that the feed records if the kernel has them. Not every kernel traces system calls, and
// only some have dup2.
var optionalFeedPoints = []tracepoint{
	timersAlreadyDue,
	// The filter leaves out most of the calls of a program that closes every possible descriptor.
	{path: "syscalls/sys_enter_close", stepKind: Closing, fields: []string{"fd"}, filter: fmt.Sprintf("fd < %d", machine.MaxDescriptor)},
	{path: "syscalls/sys_enter_dup2", stepKind: Closing, fields: []string{"newfd"}},
	{path: "syscalls/sys_enter_dup3", stepKind: Closing, fields: []string{"newfd"}},
}

// These are the sources of perf's side-band records, which come from no tracepoint; tracepoint.taskRecords enables them.
// A BPF program can hide the records of a tracepoint, but not these.
var (
	switchIns      = &source{tracepoint: tracepoint{stepKind: SwitchedIn}}
	forks          = &source{tracepoint: tracepoint{stepKind: Forked}}
	mappings       = &source{tracepoint: tracepoint{stepKind: Mapped}}
	execs          = &source{tracepoint: tracepoint{stepKind: Executed}}
	ignoredRecords = &source{} // switch-outs, exits and renames, which are enabled along with the records above
)

// feedPoints returns the tracepoints that the feed needs on the architecture arch, apart from sched_switch. startFilter is the perf
// filter for hrtimer_start. On x86, the start and end of a timer's callback also serve as the entry and exit of the timer interrupt.
func feedPoints(arch, startFilter string) []tracepoint {
	exit := tracepoint{path: "timer/hrtimer_expire_exit", stepKind: TimerDone, edge: TimerEnds, fields: []string{flagsField}}
	entry := tracepoint{path: "timer/hrtimer_expire_entry", stepKind: TimerExpired, edge: TimerBegins}
	entry.fields = []string{"hrtimer", "now", "function", flagsField}
	if isX86(arch) {
		exit.kind = Exit
		exit.of = TimerEnter
		entry.kind = TimerEnter
		entry.stack = true
	}
	starts := timerStarts
	starts.filter = startFilter
	return []tracepoint{
		exit, entry, wakings, firstWakes, starts, boosts,
		{path: "sched/sched_migrate_task", stepKind: Migrated, fields: []string{"pid", "dest_cpu"}},
	}
}

// decodeStep fills step, except for Time and CPU, from a record of the source s that peek has accepted. It reports false if the
// record is malformed. It is called a million times a second, so it does not clear the fields that the step's kind does not use.
func (f *feed) decodeStep(s *source, record []byte, step *Step) bool {
	step.Kind = s.stepKind
	rest := record[2*wordSize:] // past the header and one word: the source's ID or, for SwitchedIn, the previous task
	switch s.stepKind {
	case Forked: // the record holds the PID and the parent's PID, then the TID and the parent's TID
		step.PID, step.Parent = twoIDs(record[wordSize:])
		step.TID, step.ParentTID = twoIDs(rest)
		return true
	case Executed:
		step.PID, step.TID = twoIDs(record[wordSize:])
		return true
	case Mapped:
		step.PID, step.TID = twoIDs(record[wordSize:])
		c := cursor{rest: rest}
		step.Site.IP = c.number(8)
		step.Length = c.number(8)
		return true
	case SwitchedIn:
		step.PID, step.TID = twoIDs(rest)
		return true
	case TimerDone:
		return true
	default:
	}
	if s.hasThread() {
		step.PID, step.TID = twoIDs(rest)
		rest = rest[wordSize:]
	}
	c := cursor{rest: rest[wordSize:]} // past the time
	if s.stack {
		c.take(min(c.number(8), maxFrames) * wordSize)
	}
	raw := payload{s, c.take(c.number(4))}
	if !raw.hasAllFields() {
		return false
	}
	if s.site {
		step.Site, step.Interrupted, step.SyscallArg = userRegisters.read(&c)
	}
	switch s.stepKind {
	case Switched:
		step.Name = raw.bytes(0)
		step.Current = int32(raw.number(1))
		step.Priority = int32(raw.number(2))
		step.Other = int32(raw.number(4))
		step.OtherPriority = int32(raw.number(5))
		step.State = stateOf(raw.number(6))
	case Woke:
		step.Other = int32(raw.number(0))
	case Closing:
		step.SyscallArg = uint64(uint32(raw.number(0))) // the field holds a whole register
	case Migrated:
		step.Other = int32(raw.number(0))
		step.To = int(raw.number(1))
	case TimerStarted:
		step.Timer = raw.number(0)
		step.Use = f.timerUse(raw.number(1))
		step.Soft = int64(raw.number(2))
		step.Hard = int64(raw.number(3))
		step.Relative = raw.number(4)&modeRelative != 0
		step.Current = int32(raw.number(5))
		if raw.number(6)&(inHardIRQ|inSoftirq) != 0 {
			step.Use = 0
		}
	case TimerAlreadyDue:
		step.Timer = raw.number(0)
		step.Current = int32(raw.number(1))
	case TimerExpired:
		step.Timer = raw.number(0)
		step.Now = int64(raw.number(1))
		step.Use = f.timerUse(raw.number(2))
		step.Deferred = raw.number(3)&inHardIRQ == 0
	default:
	}
	return true
}

// twoIDs decodes the two PIDs or TIDs at the start of b. The kernel gives −1 for a task that has been reaped, which becomes 0.
func twoIDs(b []byte) (first, second int32) {
	return max(0, int32(binary.NativeEndian.Uint32(b))), max(0, int32(binary.NativeEndian.Uint32(b[4:])))
}

// MinAddress is the lowest address at which a program has memory. A smaller argument of a system call is not a pointer.
const MinAddress = 1 << 16

// WaitObject returns a key for the descriptor, lock or condition variable that a system call waits on, given syscallArg, the call's
// first argument. Waits on the same object get the same key.
func WaitObject(syscallArg uint64) uint64 {
	const wordSize = 8
	if syscallArg >= MinAddress { // a condition variable alternates between two futexes in one word
		return syscallArg &^ (wordSize - 1)
	}
	return syscallArg
}
