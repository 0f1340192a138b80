package trace

import (
	"math"
	"slices"
)

// Options says what to record.
type Options struct {
	CPUs     []int
	Threads  []int // the sampling thread on each of those CPUs, as gettid numbers it
	RealTime bool  // all of Threads are real-time
	// Wakers are the CPUs from which a thread can be woken: all that are online. Leave it empty for threads that never sleep.
	Wakers []int
	// RemoteTimers says that the threads' timers may fire on other CPUs, as those of a nohz_full CPU do.
	RemoteTimers bool
	// Feed is for threads that are not known beforehand, and may be on any of CPUs. It adds what
	// [Recorder.Follow] passes on. Of the other options, only Stacks has any effect then.
	Feed bool
	// UntracedTimer says that the timer's interrupt has no tracepoint, as under Hyper-V on x86.
	UntracedTimer bool

	// SkipTimerEntry leaves out the entry of the timer interrupt. Every event between a deadline and the
	// sampler's first instruction adds to the latency that is being measured.
	SkipTimerEntry bool
	// SkipIdleWakes also leaves out all that an idle CPU does to wake its sampler: the timer interrupt, the
	// wake-up and the switch. It suits a sampler that goes back to sleep as soon as it has woken.
	SkipIdleWakes bool
	Stacks        bool // put a kernel stack on each interrupt that can bring a wake-up
}

// A Recorder holds the rings. Only one goroutine may use it at a time.
type Recorder struct {
	rings     []*ring // one for each measured CPU
	wakeRings []*ring // one for each CPU that can wake a thread on another
	sleeps    bool    // the sampling threads sleep between samples
	reader    reader
	feed      *feed        // nil without Options.Feed
	symbols   *symbolTable // nil without stacks
	missing   []string
	fds       []int
	switchID  uint64 // of the tracepoint sched_switch
}

// Missing returns a sentence on each way in which the record has less detail than was asked for.
func (r *Recorder) Missing() []string { return slices.Clone(r.missing) }

// HasStacks reports whether stacks are recorded, and their functions can be named.
func (r *Recorder) HasStacks() bool { return r.symbols != nil }

// SamplerTID returns Threads[i] as Task.TID numbers it. In a PID namespace it is 0 until a Read has seen that thread leave the CPU.
func (r *Recorder) SamplerTID(i int) int32 {
	if i >= len(r.rings) {
		return 0
	}
	return r.rings[i].globalTID
}

// A Span is a time interval that includes both its ends.
type Span struct{ From, To int64 }

// Read returns, oldest first, the events of CPUs[i] in spans, which must be in order. Before each span come enough events to tell the state
// of the CPU and of its thread. The thread's wake-ups are among them, whichever CPU made them.
//
// The events are complete from since, which is math.MinInt64 if nothing was cut off, and math.MaxInt64 if nothing could be read. The next
// Read, of any CPU, reuses the slice.
func (r *Recorder) Read(i int, spans ...Span) (events []Event, since int64) {
	if i >= len(r.rings) {
		return nil, math.MaxInt64
	}
	// A thread that never sleeps is on its CPU when each gap begins. The exception is the first gap, which may begin as the window opens.
	g := r.rings[i]
	withContext := r.sleeps || !g.wasRead
	g.wasRead = true
	return r.reader.read(g, r.wakeRings, spans, withContext)
}

// ReadTasks is Read for spans that need not begin with the thread on its CPU, even if it never sleeps.
func (r *Recorder) ReadTasks(i int, spans ...Span) (events []Event, since int64) {
	if i >= len(r.rings) {
		return nil, math.MaxInt64
	}
	return r.reader.read(r.rings[i], nil, spans, true)
}

// Function returns the kernel function that was running when the interrupt with this stack came. It is "" for user mode, or if unknown.
func (r *Recorder) Function(stack []uint64) string {
	if r.symbols == nil {
		return ""
	}
	return r.symbols.interruptedFunction(stack)
}

// Functions returns all the functions of stack that the interrupt interrupted, innermost first.
func (r *Recorder) Functions(stack []uint64) []string {
	if r.symbols == nil {
		return nil
	}
	return r.symbols.interruptedFunctions(stack)
}
