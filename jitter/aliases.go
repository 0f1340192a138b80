// Code generated from internal/result by "TAKT_UPDATE=1 go test ./jitter -run Golden". DO NOT EDIT.

package jitter

import "github.com/takt/takt/internal/result"

// Format is the version of the JSON that a [Result] is saved as.
const (
	Format = result.Format // 1
)

// Unknown is the value of a figure that was not measured, and null in JSON. It is the largest int64. So a comparison with a
// limit fails if it forgets to check for Unknown, and the max of several figures is Unknown if any of them is.
const (
	Unknown = result.Unknown
)

// A Bucket counts the samples from Low to High.
//
// It is defined as:
//
//	type Bucket struct {
//		Low   Nanos
//		Count int64
//	}
//
// Its methods are:
//
//	// High returns the largest value in the bucket.
//	func (b Bucket) High() Nanos
type Bucket = result.Bucket

// CStates says what to do about the CPUs' idle states.
//
// It is defined as:
//
//	type CStates string
type CStates = result.CStates

// The ways to treat idle states.
const (
	Keep    CStates = result.Keep    // "keep": change nothing
	Hold    CStates = result.Hold    // "hold": hold /dev/cpu_dma_latency at ExitLatency, which affects every CPU
	Disable CStates = result.Disable // "disable": turn off deeper states through sysfs, on the measured CPUs only
)

// A Cause is the kind of thing that made a cycle late.
//
// It is defined as:
//
//	type Cause string
type Cause = result.Cause

// The causes of a [Spike].
const (
	CausePreempted  Cause = result.CausePreempted  // "preempted": the thread could run, but another task had the CPU
	CauseKernel     Cause = result.CauseKernel     // "kernel": a task of lower priority would not yield, which PREEMPT_RT addresses
	CauseTimerLate  Cause = result.CauseTimerLate  // "timer-late": a late wake-up: idle exit, interrupts off, firmware or the host
	CauseSlack      Cause = result.CauseSlack      // "timer-slack": a watched thread's timer slack delayed its timer
	CauseInterrupts Cause = result.CauseInterrupts // "interrupts"
	CauseThrottled  Cause = result.CauseThrottled  // "throttled"
	CausePageFault  Cause = result.CausePageFault  // "page-fault"
	CauseStopped    Cause = result.CauseStopped    // "stopped"
	CauseOverrun    Cause = result.CauseOverrun    // "overrun": the previous cycle's work, or a watched cycle's own, ran long
	CauseBlocked    Cause = result.CauseBlocked    // "blocked": a watched thread waited, within its work, for a thread, a file or a device
	// CauseInversion is priority inversion: the thread waited for a thread of lower priority, which a task with a priority between
	// theirs had preempted.
	CauseInversion Cause = result.CauseInversion // "inversion"
	CauseHardware  Cause = result.CauseHardware  // "hardware": a gap in a poll in which the kernel did nothing: the hardware, the firmware or the host
	CauseRuntime   Cause = result.CauseRuntime   // "runtime": Go's runtime delayed the thread
	CauseUnknown   Cause = result.CauseUnknown   // "unknown"
	// These two are found only in saved results of the first release.
	CauseSteal Cause = result.CauseSteal // "steal"
	CauseSMI   Cause = result.CauseSMI   // "smi"
)

// A Count is a whole number, or [Unknown].
//
// It is defined as:
//
//	type Count int64
//
// Its methods are:
//
//	// Known reports whether c was measured.
//	func (c Count) Known() bool
//
//	// MarshalJSON implements [encoding/json.Marshaler].
//	func (c Count) MarshalJSON() ([]byte, error)
//
//	// OrZero returns c, or 0 if it is unknown. It is for a lower bound, never for a verdict.
//	func (c Count) OrZero() Count
//
//	// Plus returns the sum, which is unknown if either count is.
//	func (c Count) Plus(other Count) Count
//
//	// Positive reports whether c is known, and above zero.
//	func (c Count) Positive() bool
//
//	// String returns c with its digits grouped in threes, or "unknown".
//	func (c Count) String() string
//
//	// UnmarshalJSON implements [encoding/json.Unmarshaler].
//	func (c *Count) UnmarshalJSON(b []byte) error
type Count = result.Count

// A Culprit totals the spikes that have the same cause and, where it is known, the same task, interrupt or limit behind them.
//
// It is defined as:
//
//	type Culprit struct {
//		Cause    Cause  `json:"cause"`
//		Name     string `json:"name,omitempty"`     // the task, interrupt or limit; empty if the cause has none, or none is known
//		PID      int    `json:"pid,omitempty"`      // left out if several processes had that name
//		Function string `json:"function,omitempty"` // where in the kernel the task was in its worst spike; see Part.Function
//		Priority int    `json:"priority,omitempty"` // a real-time task's highest priority; 100 under SCHED_DEADLINE
//		Summary  string `json:"summary,omitempty"`  // the Spike.Summary of the worst spike
//		Spikes   Count  `json:"spikes"`             // the number of spikes
//		Worst    Nanos  `json:"worst_ns"`           // the latency of the worst spike
//		Lost     Nanos  `json:"lost_ns"`            // the sum of the spikes' latencies
//		Beat     Nanos  `json:"beat_ns,omitempty"`  // the interval at which the spikes recur; 0 if they do not
//		Span     Nanos  `json:"span_ns,omitempty"`  // the time from the first spike to the last
//	}
type Culprit = result.Culprit

// Deadlines says where the deadlines of a result's threads lie.
//
// It is defined as:
//
//	type Deadlines string
type Deadlines = result.Deadlines

// The kinds of [Deadlines].
const (
	DeadlinesNone     Deadlines = result.DeadlinesNone     // "none": the threads keep no schedule, so they cannot miss any
	DeadlinesPeriodic Deadlines = result.DeadlinesPeriodic // "periodic": whole periods apart, from whenever each thread began
	DeadlinesAligned  Deadlines = result.DeadlinesAligned  // "aligned": at whole multiples of the period on the clock, so the duration tells their number
)

// A Distribution summarizes a set of durations. Count, Min and Max are exact. A percentile
// is the upper edge of its bucket, at most 0.1% too high, and never above Max.
//
// It is defined as:
//
//	type Distribution struct {
//		Count     Count     `json:"count"`
//		Min       Nanos     `json:"min_ns"`
//		Mean      Nanos     `json:"mean_ns"`
//		P50       Nanos     `json:"p50_ns"`
//		P90       Nanos     `json:"p90_ns"`
//		P99       Nanos     `json:"p99_ns"`
//		P999      Nanos     `json:"p99_9_ns"`
//		Max       Nanos     `json:"max_ns"`
//		Histogram Histogram `json:"histogram,omitempty"`
//
//		// These describe figures imported from cyclictest. Samples were rounded down to
//		// multiples of Unit, and Overflows of them lie somewhere between the histogram and Max.
//		Unit      Nanos `json:"unit_ns,omitempty"`
//		Overflows Count `json:"overflows,omitempty"`
//		// AtLeast says that another tool's file leaves something out. The figures can fail a limit, and cannot pass one.
//		AtLeast bool `json:"at_least,omitempty"`
//	}
//
// Its methods are:
//
//	// Percentile returns the smallest duration that p percent of the histogram's samples do not exceed. The rank is rounded up. If
//	// the rank falls among the Overflows, the result is Unknown, except that the very last rank gives Max.
//	func (d *Distribution) Percentile(p float64) Nanos
type Distribution = result.Distribution

// An Ending says how a run ended.
//
// It is defined as:
//
//	type Ending string
type Ending = result.Ending

// The ways in which a run ends.
const (
	Complete    Ending = result.Complete    // "complete"
	Interrupted Ending = result.Interrupted // "interrupted": the run was stopped before its duration was over
	Broke       Ending = result.Broke       // "broke": the run stopped at a cycle later than Config.BreakOn
	Disturbed   Ending = result.Disturbed   // "disturbed": the CPUs, settings or load did not stay as reported; a note says how
	Doubtful    Ending = result.Doubtful    // "doubtful": another tool's file may not show the whole run; a note says why
	Running     Ending = result.Running     // "running": the run had not ended when the result was made
)

// A Histogram is the occupied buckets of an HdrHistogram, in rising order. As
// text it is that format's compressed V2 encoding, in base64. Samples above an
// hour are in the bucket of an hour.
//
// It is defined as:
//
//	type Histogram []Bucket
//
// Its methods are:
//
//	// MarshalText implements [encoding.TextMarshaler].
//	func (h Histogram) MarshalText() ([]byte, error)
//
//	// Plus returns the sum of h and the others. It may share memory with them.
//	func (h Histogram) Plus(others ...Histogram) Histogram
//
//	// Total returns the number of samples.
//	func (h Histogram) Total() (n int64)
//
//	// UnmarshalText implements [encoding.TextUnmarshaler].
//	func (h *Histogram) UnmarshalText(text []byte) error
type Histogram = result.Histogram

// An IdleState says how a CPU used one of its idle states during the run.
//
// It is defined as:
//
//	type IdleState struct {
//		Name        string `json:"name"`
//		ExitLatency Nanos  `json:"exit_latency_ns"`
//		Barred      bool   `json:"barred"`  // the run tried to keep the CPU out of this state
//		Entries     Count  `json:"entries"` // how often the CPU entered this state
//	}
type IdleState = result.IdleState

// Intervals divide a run into at most 48 equal steps, with a histogram of latency
// for each. A stall counts in the step where it began.
//
// It is defined as:
//
//	type Intervals struct {
//		Step Nanos `json:"step_ns"` // the length of one step
//		// Packed holds each step's histogram as a series of zigzag varints: the count of the next bucket or, if negative, minus the
//		// number of empty buckets to skip. Read it with [Intervals.Histogram].
//		Packed [][]byte `json:"packed"`
//	}
//
// Its methods are:
//
//	// Histogram returns the latencies of step i. Each is rounded up to the top of its bucket, so it is up to 0.8% too high.
//	func (v Intervals) Histogram(i int) (h Histogram, err error)
type Intervals = result.Intervals

// A Judgement says how a run fared against one limit, on its worst thread.
//
// It is defined as:
//
//	type Judgement struct {
//		Limit   Limit   `json:"limit"`
//		Verdict Verdict `json:"verdict"`          // never None
//		Thread  string  `json:"thread,omitempty"` // the name of the worst thread
//		Value   Count   `json:"value"`            // the figure that was judged: nanoseconds, or a count
//		// AtLeast says that Value is a lower bound: the thread had unfinished or unseen cycles, or its figures leave something out.
//		AtLeast bool `json:"at_least,omitempty"`
//		// AtMost says that the figure itself is not known, and Value is an upper bound that passes.
//		AtMost bool `json:"at_most,omitempty"`
//		// By names the tool whose own figure was judged, because that tool does not record latency.
//		By string `json:"by,omitempty"`
//	}
//
// Its methods are:
//
//	// String returns the judgement as a sentence.
//	func (j Judgement) String() string
type Judgement = result.Judgement

// A Limit is a bound that a run must keep, on every thread or on those of one name. Make one with [ParseLimit].
//
// It is defined as:
//
//	type Limit struct {
//		// contains filtered or unexported fields
//	}
//
// Its methods are:
//
//	// Bound returns the distribution that the limit is on, such as "latency", and the
//	// duration that it allows. The name is empty for a limit on something else.
//	func (l Limit) Bound() (of string, d time.Duration)
//
//	// Key returns what the limit is on, such as "latency.p99.9", "missed" or "servo:latency.max".
//	func (l Limit) Key() string
//
//	// MarshalText implements [encoding.TextMarshaler].
//	func (l Limit) MarshalText() ([]byte, error)
//
//	// Percentile returns the percentile that the limit is on: 100 for a maximum, and 0 for anything else.
//	func (l Limit) Percentile() float64
//
//	// String returns the limit as it was written.
//	func (l Limit) String() string
//
//	// Thread returns the name of the threads that the limit is for, or "" if it is for all.
//	func (l Limit) Thread() string
//
//	// UnmarshalText implements [encoding.TextUnmarshaler].
//	func (l *Limit) UnmarshalText(text []byte) (err error)
type Limit = result.Limit

// A Link says what one task mostly did while the previous task in the chain waited.
//
// It is defined as:
//
//	type Link struct {
//		Name     string    `json:"name"`
//		PID      int       `json:"pid,omitempty"`
//		Priority int       `json:"priority,omitempty"` // the task's real-time priority, if any; 100 under SCHED_DEADLINE
//		State    LinkState `json:"state"`
//		At       Nanos     `json:"at_ns"` // the start of the time that the link describes, from the spike's deadline
//		Length   Nanos     `json:"ns"`
//		By       string    `json:"by,omitempty"`       // the task that preempted this task, or the interrupt that woke it
//		Function string    `json:"function,omitempty"` // the function in which the task ran or waited; the library, if it ran in several
//		File     string    `json:"file,omitempty"`     // the file on which the task waited
//	}
type Link = result.Link

// A LinkState says what the task of a [Link] did.
//
// It is defined as:
//
//	type LinkState string
type LinkState = result.LinkState

// The states of a [Link].
const (
	LinkWaited    LinkState = result.LinkWaited    // "waited": the task waited for the task of the next link
	LinkSlept     LinkState = result.LinkSlept     // "slept": the task slept until a timer woke it
	LinkDevice    LinkState = result.LinkDevice    // "device": the task waited until an interrupt woke it
	LinkRan       LinkState = result.LinkRan       // "ran": the task was running
	LinkPreempted LinkState = result.LinkPreempted // "preempted": the task was runnable, but other tasks had its CPU
	LinkHeld      LinkState = result.LinkHeld      // "held": something else kept the task from running, such as interrupts or throttling
	LinkUnknown   LinkState = result.LinkUnknown   // "unknown": the task waited, and the trace does not say for what
)

// A Method is a way to wait for deadlines.
//
// It is defined as:
//
//	type Method string
type Method = result.Method

// Nanos is a duration in nanoseconds, or [Unknown].
//
// It is defined as:
//
//	type Nanos int64
//
// Its methods are:
//
//	// Duration returns n as a time.Duration.
//	func (n Nanos) Duration() time.Duration
//
//	// Known reports whether n was measured.
//	func (n Nanos) Known() bool
//
//	// MarshalJSON implements [encoding/json.Marshaler].
//	func (n Nanos) MarshalJSON() ([]byte, error)
//
//	// OrZero returns n, or 0 if it is unknown. It is for a lower bound, never for a verdict.
//	func (n Nanos) OrZero() Nanos
//
//	// Positive reports whether n is known, and above zero.
//	func (n Nanos) Positive() bool
//
//	// String returns n with its unit, rounded up to three digits, or "unknown".
//	func (n Nanos) String() string
//
//	// UnmarshalJSON implements [encoding/json.Unmarshaler].
//	func (n *Nanos) UnmarshalJSON(b []byte) error
type Nanos = result.Nanos

// A Part is a portion of a spike's latency in which the CPU did one thing.
//
// It is defined as:
//
//	type Part struct {
//		Kind   PartKind `json:"kind"`
//		Name   string   `json:"name,omitempty"` // the name of the task, interrupt handler, softirq or throttling limit
//		PID    int      `json:"pid,omitempty"`
//		Length Nanos    `json:"ns"`
//		// Function is where in the kernel the task was. It needs [TraceStacks].
//		Function string `json:"function,omitempty"`
//	}
type Part = result.Part

// A PartKind says what a CPU was doing.
//
// It is defined as:
//
//	type PartKind string
type PartKind = result.PartKind

// The kinds of [Part].
const (
	PartTimerLate PartKind = result.PartTimerLate // "timer-late": the timer had not yet fired, the CPU had not yet left idle, or it stalled
	PartSlack     PartKind = result.PartSlack     // "timer-slack": a watched thread's timer slack still let the kernel delay its timer
	PartTask      PartKind = result.PartTask      // "task": another task had the CPU
	PartIRQ       PartKind = result.PartIRQ       // "irq"
	PartSoftirq   PartKind = result.PartSoftirq   // "softirq"
	PartNMI       PartKind = result.PartNMI       // "nmi"
	PartThrottled PartKind = result.PartThrottled // "throttled": a limit kept the thread off the CPU
	PartFault     PartKind = result.PartFault     // "fault": the thread waited for a page
	PartBlocked   PartKind = result.PartBlocked   // "blocked": a watched thread blocked during its work
	PartStopped   PartKind = result.PartStopped   // "stopped": a signal or a debugger had stopped the thread
	PartHardware  PartKind = result.PartHardware  // "hardware": a polling thread made no progress, and the kernel did nothing
	PartOwn       PartKind = result.PartOwn       // "own": the thread itself ran, or Go's runtime on its behalf
	PartUnknown   PartKind = result.PartUnknown   // "unknown": the trace does not say
)

// Polling summarizes the interruptions of a polling thread. An interruption is a gap of a microsecond or more.
//
// It is defined as:
//
//	type Polling struct {
//		Counter       string `json:"counter"`              // the counter that was read: tsc, cntvct or vdso
//		Hertz         Count  `json:"counter_hz,omitempty"` // the counter's measured rate
//		Interruptions Count  `json:"interruptions"`
//		Lost          Nanos  `json:"lost_ns"` // the total length of the interruptions; the thread ran for the rest of the time
//
//		// These are the number and the longest of the interruptions in which the kernel did nothing, so that the hardware,
//		// the firmware or the host caused them. Both are Unknown without the kernel's trace. The limit hardware.max judges HardwareMax.
//		HardwareGaps Count `json:"hardware_gaps"`
//		HardwareMax  Nanos `json:"hardware_max_ns"` // 0 if there were none
//		// UnexplainedMax is the longest interruption that the trace does not cover. The hardware may have caused it too.
//		UnexplainedMax Nanos `json:"unexplained_max_ns"`
//		SMIs           Count `json:"smis"` // the system management interrupts; Unknown if they cannot be counted
//	}
type Polling = result.Polling

// A Program holds what a watch finds out about the program as a whole.
//
// It is defined as:
//
//	type Program struct {
//		WatcherPID int   `json:"watcher_pid"`            // the process that watched the program
//		Running    []int `json:"running_pids,omitempty"` // the program's processes that had not exited when the watch ended
//		// IdleRealTime names the program's real-time threads that made no cycles, and did little else. They are not judged.
//		IdleRealTime []string `json:"idle_real_time,omitempty"`
//	}
type Program = result.Program

// A Ranking totals, by culprit, every spike of a run that was later than Threshold.
//
// It is defined as:
//
//	type Ranking struct {
//		Threshold Nanos     `json:"threshold_ns"`
//		Culprits  []Culprit `json:"culprits"` // in order of time lost, highest first
//		// Wider ranks all the spikes over 100 µs, if a limit has set Threshold higher. So a generous limit hides no culprit from a comparison.
//		Wider *Ranking `json:"wider,omitempty"`
//	}
//
// Its methods are:
//
//	// First returns the culprit that cost the most time, and the threshold of its spikes. If no spike passed
//	// Threshold, it looks in Wider. The culprit is nil if there is none, or if r is nil.
//	func (r *Ranking) First() (first *Culprit, threshold Nanos)
type Ranking = result.Ranking

// A Recurrence says that some of a thread's spikes lie whole multiples of an interval apart.
//
// It is defined as:
//
//	type Recurrence struct {
//		Interval Nanos `json:"interval_ns"`
//		Spikes   int   `json:"spikes"` // how many spikes fit the interval
//	}
type Recurrence = result.Recurrence

// A Result is all that is known of a run. Every report is made from one.
// Save it with [encoding/json.Marshal], and load it with [ReadResult].
//
// It is defined as:
//
//	type Result struct {
//		Format  int       `json:"format"`
//		Verdict Verdict   `json:"verdict"`
//		Ending  Ending    `json:"ending"`
//		Start   time.Time `json:"start,omitzero"` // when the measurement began, in UTC
//		// Duration is the length of the run. All threads count their deadlines over this same window.
//		Duration Nanos       `json:"duration_ns"`
//		Limits   []Judgement `json:"limits"` // one for each limit that the result was last judged by
//		// Notes say where the run differs from what was asked for.
//		Notes []string `json:"notes,omitempty"`
//
//		Tool     string            `json:"tool"`              // the program that made the result, and its version
//		Command  []string          `json:"command,omitempty"` // the command line of the run
//		Asked    Settings          `json:"asked"`             // the settings that were requested
//		Obtained Settings          `json:"obtained"`          // the settings that took effect
//		Machine  map[string]string `json:"machine,omitempty"` // facts about the machine, as text
//		Labels   map[string]string `json:"labels,omitempty"`  // keys and values that the user supplied
//		CPUTime  Nanos             `json:"cpu_time_ns"`       // the CPU time that the whole measuring process used
//
//		// Setup holds some of Obtained as typed values. It is saved only as text, in Obtained.
//		Setup Setup `json:"-"`
//		// Facts holds Machine as typed values. It is saved only as text, in Machine.
//		Facts machine.Facts `json:"-"`
//
//		Sampling Sampling `json:"sampling"`
//		Program  *Program `json:"program,omitempty"` // nil unless another program was watched
//		Ranking  *Ranking `json:"ranking,omitempty"` // nil if causes were not looked for
//		Threads  []Thread `json:"threads"`
//	}
//
// Its methods are:
//
//	// Judge judges r by limits, and replaces r.Limits and r.Verdict with the outcome.
//	func (r *Result) Judge(limits ...Limit)
type Result = result.Result

// Sampling says what a result's samples are. Verdicts and reports depend on it, and never on the name of the method.
//
// It is defined as:
//
//	type Sampling struct {
//		Deadlines Deadlines `json:"deadlines"`
//		// Gaps says that the threads never slept. Each sample is the gap between two readings of the clock.
//		Gaps bool `json:"gaps,omitempty"`
//		// Watched says that the threads belong to another program, which chose their settings.
//		Watched bool `json:"watched,omitempty"`
//		// Named says that a program named the threads. So each thread has its own purpose, and the same name in the next run.
//		Named bool `json:"named,omitempty"`
//		// By names the tool that made the result, if that tool records no latency. A limit on latency, such as max=50us, then judges
//		// the tool's own figure.
//		By string `json:"by,omitempty"`
//	}
type Sampling = result.Sampling

// Settings are a run's settings, as text. The keys are the command's flags, and
// "memory" (locked or unlocked), "slice" and "work_steps" (the first thread's amount of work).
//
// It is defined as:
//
//	type Settings map[string]string
type Settings = result.Settings

// A Setup holds, as typed values, the obtained settings that checks and reports depend on.
// A field is zero if the result does not say.
//
// It is defined as:
//
//	type Setup struct {
//		Method  Method
//		CPUs    rt.CPUSet // the CPUs that were measured
//		Policy  rt.Policy
//		CStates CStates
//		Trace   Trace
//		// WakeOnly says that the result is from a tool that records wake, and no latency.
//		WakeOnly bool
//	}
//
// Its methods are:
//
//	// Judged names the distribution that a limit without a prefix, such as max=50us, judges. That is "latency",
//	// or "wake" in the result of a tool that records nothing else.
//	func (s Setup) Judged() string
type Setup = result.Setup

// A Slice is a span of time in which one task or handler ran on a CPU, or which the trace does not cover.
//
// It is defined as:
//
//	type Slice struct {
//		Kind   PartKind `json:"kind"` // PartTask, PartIRQ, PartSoftirq, PartNMI or PartUnknown
//		Name   string   `json:"name,omitempty"`
//		PID    int      `json:"pid,omitempty"`
//		At     Nanos    `json:"at_ns"` // the slice's start, from the spike's deadline; negative if before the deadline
//		Length Nanos    `json:"ns"`    // 0 where the kernel records only the start
//		// Stack is the kernel stack of the code that an interrupt interrupted, innermost first. It needs [TraceStacks].
//		Stack []string `json:"stack,omitempty"`
//	}
type Slice = result.Slice

// A Spike is one of a thread's worst cycles, with what is known of its cause.
//
// It is defined as:
//
//	type Spike struct {
//		At       Nanos     `json:"at_ns"`         // the cycle's oldest unserved deadline, from the start of the run
//		Time     time.Time `json:"time,omitzero"` // that deadline on the wall clock, in UTC
//		Latency  Nanos     `json:"latency_ns"`
//		Cause    Cause     `json:"cause"`
//		Culprit  string    `json:"culprit,omitempty"`  // the task, interrupt or limit, where it is known
//		Summary  string    `json:"summary,omitempty"`  // why a watched thread's cycle was long, in one sentence
//		Evidence []string  `json:"evidence,omitempty"` // sentences on what else was seen
//		AllCPUs  bool      `json:"all_cpus,omitempty"` // every thread had a spike at the same time
//		// Parts say what the CPU did from the deadline on. They add up to Latency.
//		// The first sixteen are in order of time; a later part is added to an earlier one of the same name.
//		// A spike has none if the kernel's trace was not available.
//		Parts []Part `json:"parts,omitempty"`
//		// Tracks say what each measured CPU did, from a millisecond before the deadline until the cycle began.
//		// The track of the spike's own CPU comes first. Only the 16 worst spikes of a traced run have tracks.
//		Tracks []Track `json:"tracks,omitempty"`
//		// Chain leads from a watched thread to the culprit of its long cycle. The task of each link waited for the task of the next.
//		Chain []Link `json:"chain,omitempty"`
//	}
type Spike = result.Spike

// A Thread holds the figures of one sampling thread, or of one recorded task.
// Its settings are those that the kernel reported. A plain limit is one without a prefix, such as max=50us.
//
// It is defined as:
//
//	type Thread struct {
//		Name     string      `json:"name"`
//		CPU      Count       `json:"cpu"` // the CPU that the thread is pinned to; Unknown unless there is exactly one
//		Policy   rt.Policy   `json:"policy"`
//		Priority Count       `json:"priority"`
//		Slack    Nanos       `json:"slack_ns"` // the timer slack
//		Slice    Nanos       `json:"slice_ns"` // the scheduler's time slice
//		Rate     ticker.Rate `json:"rate"`
//
//		// Helper marks a watched thread that is judged only by limits that name it.
//		Helper bool `json:"helper,omitempty"`
//		// Unaccounted says in words what part of the thread's time is in no figure, and how to fix that. If it is set, the thread
//		// passes no limit.
//		Unaccounted string `json:"unaccounted,omitempty"`
//
//		Cycles   Count `json:"cycles"`   // deadlines served
//		Missed   Count `json:"missed"`   // deadlines that passed unserved
//		Overruns Count `json:"overruns"` // cycles whose work ended after the next deadline; Unknown without work
//		Dropped  Count `json:"dropped"`  // cycles whose samples were lost: in the counts and extremes, but in no histogram
//		Rests    Count `json:"rests"`    // forced sleeps, imposed when the thread had held its CPU too long
//		// Unfinished counts the deadlines whose work was cut short, or never began. Their
//		// times are in the figures as lower bounds, so they can fail a limit and cannot pass one.
//		Unfinished Count `json:"unfinished,omitempty"`
//		// Unseen counts the cycles whose lateness the trace does not show. None was later than UnseenMax.
//		// A limit passes only if it would hold with each of them as late as UnseenMax.
//		Unseen    Count `json:"unseen,omitempty"`
//		UnseenMax Nanos `json:"unseen_max_ns,omitempty"`
//		// Polls is the number of readings under the method Poll. Each reading is a cycle, whose latency is the gap before it.
//		Polls   Count    `json:"polls,omitempty"`
//		Polling *Polling `json:"polling,omitempty"` // nil under other methods
//		Watched *Watched `json:"watched,omitempty"` // nil under other methods than Watch
//		// WorkSteps is the amount of work in each cycle, as calibrated on this thread's CPU.
//		WorkSteps Count `json:"work_steps,omitempty"`
//		// Drift is how far the cycles moved from their ideal start times: the median of start minus ideal start in the last tenth of
//		// the run, minus the same median in the first tenth.
//		Drift Nanos `json:"drift_ns"`
//
//		// Judged names what a plain limit, such as max=50us, judges in place of latency. It is "wake" for a thread
//		// without latency, and "hardware" if only the gaps in which the kernel did nothing are known.
//		Judged string `json:"judged,omitempty"`
//		// BoundedBy is "finish" for a watched thread without deadlines. A plain limit then passes only if Finish is within it too.
//		BoundedBy string `json:"bounded_by,omitempty"`
//		// Latency is start of work minus deadline, once per deadline.
//		Latency Distribution `json:"latency"`
//		// Wake is the time of the wake-up minus the time that the sleep was to end, once per sleep.
//		Wake Distribution `json:"wake"`
//		// Work is how long the work took, once per cycle, and Finish its end minus
//		// the deadline, once per deadline. Both are nil in a run without work.
//		Work   *Distribution `json:"work,omitempty"`
//		Finish *Distribution `json:"finish,omitempty"`
//		// Interval is the time from the start of one cycle to the start of the next. Only a watched thread has it.
//		Interval *Distribution `json:"interval,omitempty"`
//
//		Usage      *Usage      `json:"usage"`                 // nil until the thread has ended
//		Idle       []IdleState `json:"idle_states,omitempty"` // the idle states of the thread's CPU; nil until the thread has ended
//		Timeline   Timeline    `json:"timeline"`
//		Spikes     []Spike     `json:"spikes"` // the worst cycles, in order of time
//		Recurrence *Recurrence `json:"recurrence,omitempty"`
//		Intervals  Intervals   `json:"intervals,omitzero"`
//	}
//
// Its methods are:
//
//	// Deadlines returns the number of deadlines in the run.
//	func (t *Thread) Deadlines() Count
//
//	// Distribution returns the thread's "latency", "wake", "work", "finish", "interval" or "lateness", or nil if it has none.
//	func (t *Thread) Distribution(name string) *Distribution
//
//	// Lateness returns the distribution that a plain limit judges: Wake if Judged says so, and otherwise Latency.
//	func (t *Thread) Lateness() *Distribution
type Thread = result.Thread

// A Timeline divides a run into at most 256 equal steps. A step in which no cycle
// fell due has an Unknown Max and Drift.
//
// It is defined as:
//
//	type Timeline struct {
//		Step   Nanos   `json:"step_ns"`  // the length of one step
//		Max    []Nanos `json:"max_ns"`   // the worst latency in each step
//		Missed []Count `json:"missed"`   // the missed deadlines; a stall counts in the step where it began
//		Drift  []Nanos `json:"drift_ns"` // the drift in each step; see Thread.Drift
//	}
type Timeline = result.Timeline

// Trace says how much of the kernel's trace a run keeps, to explain its spikes.
//
// It is defined as:
//
//	type Trace string
type Trace = result.Trace

// The levels of tracing.
const (
	TraceOff    Trace = result.TraceOff    // "off": no trace; only the thread's own counters are read
	TraceOn     Trace = result.TraceOn     // "on": trace tasks and interrupts
	TraceStacks Trace = result.TraceStacks // "stacks": also record kernel stacks, to name the function that would not yield
)

// A Track is what one CPU did around a spike. The CPU was idle wherever there is no slice, unless Omitted is positive.
//
// It is defined as:
//
//	type Track struct {
//		CPU int `json:"cpu"`
//		// Slices are in order of their start. An interrupt lies within the task or the softirq that it interrupted.
//		Slices []Slice `json:"slices"`
//		// Omitted is the number of slices left out for lack of room. They are the shortest.
//		Omitted int `json:"omitted,omitempty"`
//	}
type Track = result.Track

// Usage is what a thread consumed during the run.
//
// It is defined as:
//
//	type Usage struct {
//		Wall Nanos `json:"wall_ns"`
//		CPU  Nanos `json:"cpu_ns"`
//		// Most kernels split CPU time into these two by sampling at the timer tick.
//		User   Nanos `json:"user_ns"`
//		System Nanos `json:"system_ns"`
//
//		Voluntary   Count `json:"voluntary_switches"`
//		Involuntary Count `json:"involuntary_switches"`
//		Migrations  Count `json:"migrations"`
//		MinorFaults Count `json:"minor_faults"`
//		MajorFaults Count `json:"major_faults"`
//
//		// These performance counters cover the cycles' work, in user mode. They are Unknown without work, or without a PMU.
//		CPUCycles    Count `json:"cpu_cycles"`
//		Instructions Count `json:"instructions"`
//		CacheMisses  Count `json:"cache_misses"`
//	}
type Usage = result.Usage

// A Verdict says whether a run kept its limits. A run gets the first of Fail, Incomplete, Pass and None that applies.
//
// It is defined as:
//
//	type Verdict string
//
// Its methods are:
//
//	// Worse returns whichever of the two verdicts takes precedence.
//	func (v Verdict) Worse(other Verdict) Verdict
type Verdict = result.Verdict

// The verdicts.
const (
	Fail       Verdict = result.Fail       // "fail": a limit was broken
	Incomplete Verdict = result.Incomplete // "incomplete": the run was cut short, disturbed or had no samples, or a limit cannot be judged
	Pass       Verdict = result.Pass       // "pass"
	None       Verdict = result.None       // "none": there were no limits
)

// Watched holds what only the method [Watch] finds out about a thread. Past the 128th thread, threads with the same name share
// one [Thread], which is called a shared row.
//
// It is defined as:
//
//	type Watched struct {
//		// Name is the kernel's name for the thread (comm). It is empty for the one row that threads of different names share.
//		Name string `json:"name,omitempty"`
//		// PID and TID are 0 for a shared row.
//		PID     int   `json:"pid,omitempty"`
//		TID     int   `json:"tid,omitempty"`
//		Threads Count `json:"threads"` // how many threads the row stands for
//
//		// SlackLost is the total wake-up lateness that the thread spent within its timer slack, before the timer expired.
//		SlackLost Nanos `json:"slack_lost_ns"`
//		// StartedFinish is set if the thread starts another thread in many of its cycles. It is the longest time from when such a cycle
//		// was due until that thread had ended. A limit on work, finish or overruns passes only if it allows that time.
//		StartedFinish Nanos `json:"started_finish_ns,omitempty"`
//		// Sleep and Lag are only in old results, which have no Thread.Interval.
//		// The thread slept for Sleep in each cycle, and its mean cycle was longer than Sleep by Lag.
//		Sleep Nanos `json:"sleep_ns,omitempty"`
//		Lag   Nanos `json:"lag_ns,omitempty"`
//		// Deferred counts the cycles whose timer expired in one of the kernel's threads, as most do under PREEMPT_RT.
//		Deferred    Count `json:"deferred,omitempty"`
//		LocksMemory bool  `json:"locks_memory,omitempty"` // the thread's process has locked memory, as by mlockall
//		// These count the thread's page faults between cycles, after the first few cycles.
//		MinorFaults Count `json:"minor_faults"`
//		MajorFaults Count `json:"major_faults"`
//	}
type Watched = result.Watched
