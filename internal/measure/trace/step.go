package trace

import "encoding/binary"

// A StepKind is what a Step records.
type StepKind uint8

// The kinds of step. Every Step has Time and CPU. The fields that its kind does not name mean nothing.
const (
	Switched     StepKind = iota + 1 // Current, which has Name and Priority, was left in State at Site and gave the CPU to Other
	SwitchedIn                       // the thread TID has the CPU, and is about to go on
	Woke                             // something on this CPU began to wake Other
	Migrated                         // Other was moved to the CPU To
	Forked                           // the process Parent has made the thread TID, of the process PID
	Executed                         // the process PID has begun another program
	Mapped                           // the process PID has mapped Length bytes of code at Site.IP
	Redirected                       // the process PID is about to make the descriptor Operand stand for another file
	TimerStarted                     // Current, at Site, has set Timer, which has Use, to expire from Soft on and by Hard
	TimerPassed                      // Current has just started Timer, which was already due; it will not expire
	TimerExpired                     // Timer's function, which has Use, is about to run; its clock reads Now
	TimerDone                        // Timer's function has returned
)

// A Step is an event of the feed: something that bears on the timed waits of some thread. The feed has those of the whole machine.
type Step struct {
	Time    int64 // ns on CLOCK_MONOTONIC
	Kind    StepKind
	CPU, To int
	// Current had the CPU. It and Other are numbered as Task.TID is.
	Current, Other int32
	// PID and TID are Current as this process's namespace numbers it, or 0. TimerPassed does not have them.
	PID, TID int32
	Parent   int32  // numbered as PID is
	Name     []byte // valid until the next step
	Site     Site
	Operand  uint64 // the first argument of the system call at Site
	Length   uint64
	// Interrupted says that a signal has ended the system call at Site, and Current is on its way out of that.
	Interrupted bool
	State       State
	// Priority and OtherPriority are as Task.Priority.
	Priority, OtherPriority int32

	Timer           uint64 // its address
	Use             TimerUse
	Soft, Hard, Now int64 // on the timer's own clock, which the kernel does not name
	Relative        bool  // the timer was given a length of time
	Deferred        bool  // it expires in a task and not in the interrupt, as most do under PREEMPT_RT
}

// A Site is where in its program a thread has entered the kernel. It is zero for a thread of the kernel.
type Site struct {
	IP, SP uint64 // the instruction pointer and the stack pointer
}

// TaskName returns Name without the padding that the kernel gives it.
func (s *Step) TaskName() []byte { return cString(s.Name) }

// A TimerUse says what a timer does when it expires.
type TimerUse uint8

// The zero TimerUse is that of the kernel's own timers, and of any that an interrupt starts.
const (
	Sleep  TimerUse = iota + 1 // it ends the wait of the thread that started it
	Notify                     // it makes a descriptor readable, for whichever thread waits
	Signal                     // it sends a signal
)

// timerUses has the functions of the timers that programs wait for.
var timerUses = map[string]TimerUse{
	sleepFunction:            Sleep,
	"timerfd_tmrproc":        Notify,
	"posix_timer_fn":         Signal,
	"it_real_fn":             Signal, // setitimer and alarm
	"alarmtimer_fired":       Notify, // every kind of wait on the two alarm clocks
	"io_cqring_timer_wakeup": Notify, // the timeout of a wait on an io_uring
}

// sleepFunction serves nanosleep, futexes, poll, select and epoll.
const sleepFunction = "hrtimer_wakeup"

const (
	currentField = "common_pid"

	inHardIRQ    = 0x08 // of flagsField: TRACE_FLAG_HARDIRQ
	inSoftirq    = 0x10 // TRACE_FLAG_SOFTIRQ
	modeRelative = 0x01 // HRTIMER_MODE_REL
)

var (
	// wakings fires where the wake-up was asked for, so it shows which timer asked.
	wakings = tracepoint{path: "sched/sched_waking", kind: Wake, stepKind: Woke, fields: []string{"pid", flagsField}}

	timerStarts = tracepoint{
		path:     "timer/hrtimer_start",
		stepKind: TimerStarted,
		site:     true,
		fields:   []string{"hrtimer", "function", "softexpires", "expires", "mode", currentField, flagsField},
	}
	// boosts name the holder of a lock with priority inheritance, which wakes nobody if the waiter still spins.
	boosts = tracepoint{path: "sched/sched_pi_setprio", kind: Boost, fields: []string{"pid"}}
	// timerPasses is only in the kernels that do not queue a timer which is already due.
	timerPasses = tracepoint{path: "timer/hrtimer_start_expired", stepKind: TimerPassed, fields: []string{"hrtimer", currentField}}
)

// optionalFeedPoints lists what the feed takes if the kernel has it. Not every kernel traces system calls, and only some have dup2.
var optionalFeedPoints = []tracepoint{
	timerPasses,
	{path: "syscalls/sys_enter_dup2", stepKind: Redirected, fields: []string{"newfd"}},
	{path: "syscalls/sys_enter_dup3", stepKind: Redirected, fields: []string{"newfd"}},
}

// These are the sources of the records that the kernel writes by itself, if it is asked to.
// Unlike a tracepoint's, no BPF program can hide them.
var (
	switchIns = &source{tracepoint: tracepoint{stepKind: SwitchedIn}}
	forks     = &source{tracepoint: tracepoint{stepKind: Forked}}
	mappings  = &source{tracepoint: tracepoint{stepKind: Mapped}}
	execs     = &source{tracepoint: tracepoint{stepKind: Executed}}
	unused    = &source{} // those that come with the others: switch-outs, exits and changes of name
)

// feedPoints lists what the feed needs beside the switches. On x86 the expiries also stand for the timer's interrupt.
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
		exit, entry, wakings, starts, boosts,
		{path: "sched/sched_migrate_task", stepKind: Migrated, fields: []string{"pid", "dest_cpu"}},
	}
}

// decodeStep fills p, except for Time and CPU, from a record that peek has accepted. It reports false if the record is malformed. It is
// called a million times a second, so it leaves alone the fields that the step's kind does not have.
func (f *feed) decodeStep(s *source, record []byte, p *Step) bool {
	p.Kind = s.stepKind
	rest := record[2*wordSize:] // past the header, and the source's ID or the task that has left
	switch s.stepKind {
	case Forked: // the process and its parent, then the thread and its parent
		p.PID, p.Parent = twoIDs(record[wordSize:])
		p.TID, _ = twoIDs(rest)
		return true
	case Executed:
		p.PID, p.TID = twoIDs(record[wordSize:])
		return true
	case Mapped:
		p.PID, p.TID = twoIDs(record[wordSize:])
		c := cursor{rest: rest}
		p.Site.IP = c.number(8)
		p.Length = c.number(8)
		return true
	case SwitchedIn:
		p.PID, p.TID = twoIDs(rest)
		return true
	case TimerDone:
		return true
	default:
	}
	if s.hasThread() {
		p.PID, p.TID = twoIDs(rest)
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
		p.Site, p.Interrupted, p.Operand = userRegisters.read(&c)
	}
	switch s.stepKind {
	case Switched:
		p.Name = raw.bytes(0)
		p.Current = int32(raw.number(1))
		p.Priority = int32(raw.number(2))
		p.Other = int32(raw.number(4))
		p.OtherPriority = int32(raw.number(5))
		p.State = stateOf(raw.number(6))
	case Woke:
		p.Other = int32(raw.number(0))
	case Redirected:
		p.Operand = uint64(uint32(raw.number(0))) // the field holds a whole register
	case Migrated:
		p.Other = int32(raw.number(0))
		p.To = int(raw.number(1))
	case TimerStarted:
		p.Timer = raw.number(0)
		p.Use = f.timerUse(raw.number(1))
		p.Soft = int64(raw.number(2))
		p.Hard = int64(raw.number(3))
		p.Relative = raw.number(4)&modeRelative != 0
		p.Current = int32(raw.number(5))
		if raw.number(6)&(inHardIRQ|inSoftirq) != 0 {
			p.Use = 0
		}
	case TimerPassed:
		p.Timer = raw.number(0)
		p.Current = int32(raw.number(1))
	case TimerExpired:
		p.Timer = raw.number(0)
		p.Now = int64(raw.number(1))
		p.Use = f.timerUse(raw.number(2))
		p.Deferred = raw.number(3)&inHardIRQ == 0
	default:
	}
	return true
}

// twoIDs reads two numbers of processes or threads. The kernel gives −1 for a task that has been reaped, which becomes 0.
func twoIDs(b []byte) (first, second int32) {
	return max(0, int32(binary.NativeEndian.Uint32(b))), max(0, int32(binary.NativeEndian.Uint32(b[4:])))
}

// WaitObject returns the same value for each operand of a wait that stands for the same descriptor, lock or condition variable.
func WaitObject(operand uint64) uint64 {
	const minAddress, wordSize = 1 << 16, 8
	if operand >= minAddress { // a condition variable alternates between two futexes in one word
		return operand &^ (wordSize - 1)
	}
	return operand
}
