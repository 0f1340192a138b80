package trace

import (
	"math"
	"slices"
)

// Options says what to record.
type Options struct {
	CPUs     []int // the CPUs to record
	Threads  []int // the TID of the sampling thread on each of CPUs, as gettid returns it
	RealTime bool  // all of Threads are real-time
	// Wakers lists the CPUs that can wake a sampling thread, which are all online CPUs. Leave it empty if the threads never sleep.
	Wakers []int
	// RemoteTimers says that the threads' timers may fire on other CPUs, as those of a nohz_full CPU do.
	RemoteTimers bool
	// Feed records the scheduling and the timers of all threads on CPUs, and enables [Recorder.Follow], which streams those events. Use
	// it when the threads of interest are not known beforehand, and may run on any of CPUs. With Feed, only the options CPUs and Stacks
	// have an effect.
	Feed bool
	// UntracedTimer says that the timer's interrupt has no tracepoint, as under Hyper-V on x86.
	UntracedTimer bool

	// SkipTimerEntry leaves out the entry of the timer interrupt, because recording any event between a deadline and the sampling
	// thread's first instruction adds to the latency that is being measured.
	SkipTimerEntry bool
	// SkipIdleWakes also leaves out the events with which an idle CPU wakes its sampling thread: the timer interrupt, the wake-up and
	// the switch. It suits a thread that goes back to sleep as soon as it has woken.
	SkipIdleWakes bool
	Stacks        bool // record a kernel stack at each interrupt that can wake a thread
}

// A Recorder traces a set of CPUs into perf ring buffers, and reads events back from them. Only one goroutine may use it at a time.
type Recorder struct {
	rings     []*ring // one ring for each of Options.CPUs, in the same order
	wakeRings []*ring // one ring for each CPU that can wake a sampling thread on another CPU; it records only such wake-ups
	sleeps    bool    // the sampling threads sleep between samples
	reader    reader
	feed      *feed        // nil without Options.Feed
	symbols   *symbolTable // nil without stacks
	missing   []string     // see [Recorder.Missing]
	fds       []int        // all open perf events
	switchID  uint64       // the ID of the tracepoint sched_switch
}

// Missing returns one sentence for each way in which the trace has less detail than Options requested.
func (r *Recorder) Missing() []string { return slices.Clone(r.missing) }

// HasStacks reports whether stacks are recorded, and their functions can be named.
func (r *Recorder) HasStacks() bool { return r.symbols != nil }

// SamplerTID returns the ID that Options.Threads[i] has in events; see [Task.TID]. Inside a PID namespace, it returns 0 until a Read
// has seen that thread leave the CPU.
func (r *Recorder) SamplerTID(i int) int32 {
	if i >= len(r.rings) {
		return 0
	}
	return r.rings[i].globalTID
}

// A Span is a time range to read from the trace, in ns on CLOCK_MONOTONIC. It includes both its ends.
type Span struct{ From, To int64 }

// Read returns the events of Options.CPUs[i] that lie in spans, oldest first. spans must be in order of time. The result also has
// enough events from before each span to reconstruct the state of the CPU and of its sampling thread. It includes that thread's
// wake-ups, whichever CPU made them.
//
// The events are complete from the time since on. since is math.MinInt64 if no event was lost, and math.MaxInt64 if none could be
// read. The next Read, of any CPU, reuses the slice.
func (r *Recorder) Read(i int, spans ...Span) (events []Event, since int64) {
	if i >= len(r.rings) {
		return nil, math.MaxInt64
	}
	// The spikes of a thread that never sleeps are gaps between its clock readings. The thread is on its CPU when a gap begins, so the
	// events before the span are not needed. The exception is the first gap, which may begin at the very start of the measurement.
	g := r.rings[i]
	withContext := r.sleeps || !g.wasRead
	g.wasRead = true
	return r.reader.read(g, r.wakeRings, spans, withContext)
}

// ReadWithContext is like Read, but always includes the events from before each span, so the sampling thread need not be on its CPU when a
// span begins. It does not add wake-ups from other CPUs.
func (r *Recorder) ReadWithContext(i int, spans ...Span) (events []Event, since int64) {
	if i >= len(r.rings) {
		return nil, math.MaxInt64
	}
	return r.reader.read(r.rings[i], nil, spans, true)
}

// Function returns the kernel function that was running when an interrupt arrived, given the interrupt's [Event.Stack]. It returns ""
// if the CPU was in user mode, or the function is unknown.
func (r *Recorder) Function(stack []uint64) string {
	if r.symbols == nil {
		return ""
	}
	return r.symbols.interruptedFunction(stack)
}

// Functions is like Function, but returns the whole call stack of the interrupted code, innermost first.
func (r *Recorder) Functions(stack []uint64) []string {
	if r.symbols == nil {
		return nil
	}
	return r.symbols.interruptedFunctions(stack)
}
