// Code generated from internal/result by "TAKT_UPDATE=1 go test ./jitter -run Golden". DO NOT EDIT.

package jitter

import "github.com/takt/takt/internal/result"

// Format is the version of the JSON that a [Result] is saved as.
const (
	Format = result.Format // 1
)

// Unknown is the value of a figure that was not measured, and null in JSON. It is
// the largest value, so that a careless comparison fails rather than passes, and
// the max of some figures is unknown if one of them is.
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
	CauseKernel     Cause = result.CauseKernel     // "kernel": a task of lower priority would not yield: the case for PREEMPT_RT
	CauseTimerLate  Cause = result.CauseTimerLate  // "timer-late": nothing here kept the thread from running: idle exit, interrupts off, firmware or the host
	CauseSlack      Cause = result.CauseSlack      // "timer-slack": a watched thread's timer slack
	CauseInterrupts Cause = result.CauseInterrupts // "interrupts"
	CauseThrottled  Cause = result.CauseThrottled  // "throttled"
	CausePageFault  Cause = result.CausePageFault  // "page-fault"
	CauseStopped    Cause = result.CauseStopped    // "stopped"
	CauseOverrun    Cause = result.CauseOverrun    // "overrun": the thread was still at the previous cycle's work or, in a watch, ran long in its own
	CauseBlocked    Cause = result.CauseBlocked    // "blocked": a watched thread waited, within its work, for a thread, a file or a device
	CauseInversion  Cause = result.CauseInversion  // "inversion": it waited for a lesser thread, which a task of a priority between theirs had preempted
	CauseHardware   Cause = result.CauseHardware   // "hardware": a gap in a poll in which the kernel did nothing: the hardware, the firmware or the host
	CauseRuntime    Cause = result.CauseRuntime    // "runtime": Go's own
	CauseUnknown    Cause = result.CauseUnknown    // "unknown"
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
//	// String groups the digits in threes.
//	func (c Count) String() string
//
//	// UnmarshalJSON implements [encoding/json.Unmarshaler].
//	func (c *Count) UnmarshalJSON(b []byte) error
type Count = result.Count

// A Culprit is what some of a run's spikes have in common.
//
// It is defined as:
//
//	type Culprit struct {
//		Cause    Cause  `json:"cause"`
//		Name     string `json:"name,omitempty"`     // empty where the cause has no culprit, or none is known
//		PID      int    `json:"pid,omitempty"`      // left out if several processes had that name
//		Function string `json:"function,omitempty"` // as in Part, of its worst spike
//		Priority int    `json:"priority,omitempty"` // the highest, of a real-time task; 100 under SCHED_DEADLINE
//		Summary  string `json:"summary,omitempty"`  // as in Spike, of its worst
//		Spikes   Count  `json:"spikes"`
//		Worst    Nanos  `json:"worst_ns"`
//		Lost     Nanos  `json:"lost_ns"`           // the sum of its spikes' latencies
//		Beat     Nanos  `json:"beat_ns,omitempty"` // the interval at which it recurs, if it does
//		Span     Nanos  `json:"span_ns,omitempty"` // from its first spike to its last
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

// A Distribution sums up durations. Count, Min and Max are exact. A percentile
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
//		// These describe figures taken over from cyclictest. Samples were rounded down to
//		// multiples of Unit, and Overflows of them lie somewhere between the histogram and Max.
//		Unit      Nanos `json:"unit_ns,omitempty"`
//		Overflows Count `json:"overflows,omitempty"`
//		// AtLeast says that another tool's file leaves something out. The figures can fail a limit, and cannot pass one.
//		AtLeast bool `json:"at_least,omitempty"`
//	}
//
// Its methods are:
//
//	// Percentile returns the least duration that p percent of the histogram's samples
//	// do not exceed. The rank is rounded up. Among Overflows, only the last is known.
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
	Interrupted Ending = result.Interrupted // "interrupted": before its duration was over
	Broke       Ending = result.Broke       // "broke": at a cycle later than BreakOn
	Disturbed   Ending = result.Disturbed   // "disturbed": its CPUs, settings or load did not stay as reported; a note says how
	Doubtful    Ending = result.Doubtful    // "doubtful": another tool's file may not show the whole run; a note says why
	Running     Ending = result.Running     // "running": it had not ended when the result was taken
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
//		Barred      bool   `json:"barred"` // the run meant to keep the CPU out of it
//		Entries     Count  `json:"entries"`
//	}
type IdleState = result.IdleState

// Intervals divide a run into at most 48 equal steps, with a histogram of latency
// for each. A stall counts in the step where it began.
//
// It is defined as:
//
//	type Intervals struct {
//		Step Nanos `json:"step_ns"`
//		// Each is a series of zigzag varints: the count of the next bucket or, if
//		// negative, minus the number of empty buckets to skip. Read it with [Intervals.Histogram].
//		Packed [][]byte `json:"packed"`
//	}
//
// Its methods are:
//
//	// Histogram returns the samples of step i. Each is at the top of its bucket, up to 0.8% too high.
//	func (v Intervals) Histogram(i int) (h Histogram, err error)
type Intervals = result.Intervals

// A Judgement says how a run fared against one limit, on its worst thread.
//
// It is defined as:
//
//	type Judgement struct {
//		Limit   Limit   `json:"limit"`
//		Verdict Verdict `json:"verdict"` // never None
//		Thread  string  `json:"thread,omitempty"`
//		Value   Count   `json:"value"` // nanoseconds, or a count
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
//	// String puts the judgement into words.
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
//		Priority int       `json:"priority,omitempty"` // of a real-time task; 100 under SCHED_DEADLINE
//		State    LinkState `json:"state"`
//		At       Nanos     `json:"at_ns"` // from the spike's deadline
//		Length   Nanos     `json:"ns"`
//		By       string    `json:"by,omitempty"`       // the task that preempted it, or the interrupt that woke it
//		Function string    `json:"function,omitempty"` // in which it ran or waited; its library, if it ran in several
//		File     string    `json:"file,omitempty"`     // on which it waited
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
	LinkWaited    LinkState = result.LinkWaited    // "waited": until the next link woke it
	LinkSlept     LinkState = result.LinkSlept     // "slept": until a timer woke it
	LinkDevice    LinkState = result.LinkDevice    // "device": it waited until an interrupt woke it
	LinkRan       LinkState = result.LinkRan       // "ran": it had a CPU
	LinkPreempted LinkState = result.LinkPreempted // "preempted": it could run, but other tasks had its CPU
	LinkHeld      LinkState = result.LinkHeld      // "held": something else kept it from running, such as interrupts or throttling
	LinkUnknown   LinkState = result.LinkUnknown   // "unknown": it waited, and the trace does not say for what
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
//	// Duration converts n.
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
//	// String gives three digits, rounded up.
//	func (n Nanos) String() string
//
//	// UnmarshalJSON implements [encoding/json.Unmarshaler].
//	func (n *Nanos) UnmarshalJSON(b []byte) error
type Nanos = result.Nanos

// A Part is a stretch of a spike.
//
// It is defined as:
//
//	type Part struct {
//		Kind   PartKind `json:"kind"`
//		Name   string   `json:"name,omitempty"` // of the task, handler, softirq or limit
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
	PartSlack     PartKind = result.PartSlack     // "timer-slack": the kernel was still free to put a watched thread's timer off
	PartTask      PartKind = result.PartTask      // "task": another task had the CPU
	PartIRQ       PartKind = result.PartIRQ       // "irq"
	PartSoftirq   PartKind = result.PartSoftirq   // "softirq"
	PartNMI       PartKind = result.PartNMI       // "nmi"
	PartThrottled PartKind = result.PartThrottled // "throttled": a limit kept the thread off the CPU
	PartFault     PartKind = result.PartFault     // "fault": the thread waited for a page
	PartBlocked   PartKind = result.PartBlocked   // "blocked": a watched thread waited within its work
	PartStopped   PartKind = result.PartStopped   // "stopped": by a signal or a debugger
	PartHardware  PartKind = result.PartHardware  // "hardware": a poll got nowhere, and the kernel did nothing
	PartOwn       PartKind = result.PartOwn       // "own": the thread itself, or Go's runtime on its behalf
	PartUnknown   PartKind = result.PartUnknown   // "unknown": the trace does not say
)

// Polling sums up what took the CPU from a polling thread. An interruption is a gap of a microsecond or more.
//
// It is defined as:
//
//	type Polling struct {
//		Counter       string `json:"counter"`              // what was read: tsc, cntvct or vdso
//		Hertz         Count  `json:"counter_hz,omitempty"` // its measured rate
//		Interruptions Count  `json:"interruptions"`
//		Lost          Nanos  `json:"lost_ns"` // their sum; the rest of the run was left to the thread
//
//		// These count the interruptions in which the kernel did nothing: they are the hardware's, the firmware's or
//		// the host's. Both are Unknown without the kernel's trace. The limit hardware.max judges HardwareMax.
//		HardwareGaps Count `json:"hardware_gaps"`
//		HardwareMax  Nanos `json:"hardware_max_ns"` // 0 if there were none
//		// UnexplainedMax is the longest interruption that the trace does not cover. It may have been the hardware's too.
//		UnexplainedMax Nanos `json:"unexplained_max_ns"`
//		SMIs           Count `json:"smis"` // Unknown where there is no counter
//	}
type Polling = result.Polling

// A Program holds what a watch finds out about the program as a whole.
//
// It is defined as:
//
//	type Program struct {
//		WatcherPID int   `json:"watcher_pid"`            // the process that watched it
//		Running    []int `json:"running_pids,omitempty"` // its processes that had not exited when the watch ended
//		// IdleRealTime names its real-time threads that made no cycles, and did little else. They are not judged.
//		IdleRealTime []string `json:"idle_real_time,omitempty"`
//	}
type Program = result.Program

// A Ranking sums up, by culprit, every spike of a run that was later than Threshold.
//
// It is defined as:
//
//	type Ranking struct {
//		Threshold Nanos     `json:"threshold_ns"`
//		Culprits  []Culprit `json:"culprits"` // the one that cost the most time first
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
//		Spikes   int   `json:"spikes"`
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
//		Start   time.Time `json:"start,omitzero"` // in UTC
//		// Duration is the length of the run. All threads count their deadlines over this same window.
//		Duration Nanos       `json:"duration_ns"`
//		Limits   []Judgement `json:"limits"`
//		// Notes say where the run differs from what was asked for.
//		Notes []string `json:"notes,omitempty"`
//
//		Tool     string            `json:"tool"`
//		Command  []string          `json:"command,omitempty"`
//		Asked    Settings          `json:"asked"`
//		Obtained Settings          `json:"obtained"`
//		Machine  map[string]string `json:"machine,omitempty"`
//		Labels   map[string]string `json:"labels,omitempty"` // the user's own
//		CPUTime  Nanos             `json:"cpu_time_ns"`      // of the whole process
//
//		// Setup is the part of Obtained that programs act on. It is saved only as text, in Obtained.
//		Setup Setup `json:"-"`
//		// Facts are Machine as typed values, for reports to act on. They too are saved only as text.
//		Facts machine.Facts `json:"-"`
//
//		Sampling Sampling `json:"sampling"`
//		Program  *Program `json:"program,omitempty"` // nil unless it is a watch
//		Ranking  *Ranking `json:"ranking,omitempty"` // nil if causes were not looked for
//		Threads  []Thread `json:"threads"`
//	}
//
// Its methods are:
//
//	// Judge sets the result's Limits and Verdict, replacing those it had.
//	func (r *Result) Judge(limits ...Limit)
type Result = result.Result

// Sampling says what a result's samples are. Verdicts and reports go by it, and never by the name of the method.
//
// It is defined as:
//
//	type Sampling struct {
//		Deadlines Deadlines `json:"deadlines"`
//		// Gaps says that the threads never slept. Each sample is the gap between two readings of the clock.
//		Gaps bool `json:"gaps,omitempty"`
//		// Watched says that the threads are another program's, which chose their settings.
//		Watched bool `json:"watched,omitempty"`
//		// Named says that a program named the threads. So each has its own job, and the same name in the next run.
//		Named bool `json:"named,omitempty"`
//		// By names the tool that made the result, if that tool records no latency. Plain limits then judge the tool's own figure.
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
//		CPUs    rt.CPUSet // those that were measured
//		Policy  rt.Policy
//		CStates CStates
//		Trace   Trace
//		// WakeOnly says that the result is from a tool that records wake, and no latency.
//		WakeOnly bool
//	}
//
// Its methods are:
//
//	// Judged names the distribution that a plain limit, such as max=50us, judges. That is "latency",
//	// or "wake" in the result of a tool that records nothing else.
//	func (s Setup) Judged() string
type Setup = result.Setup

// A Slice is the turn of a task or a handler, or a time that the trace does not cover.
//
// It is defined as:
//
//	type Slice struct {
//		Kind   PartKind `json:"kind"` // PartTask, PartIRQ, PartSoftirq, PartNMI or PartUnknown
//		Name   string   `json:"name,omitempty"`
//		PID    int      `json:"pid,omitempty"`
//		At     Nanos    `json:"at_ns"` // from the spike's deadline; negative before it
//		Length Nanos    `json:"ns"`    // 0 where the kernel records only the start
//		// Stack is the kernel's stack that an interrupt broke into, innermost first. It needs [TraceStacks].
//		Stack []string `json:"stack,omitempty"`
//	}
type Slice = result.Slice

// A Spike is one of the worst cycles.
//
// It is defined as:
//
//	type Spike struct {
//		At       Nanos     `json:"at_ns"`         // its oldest unserved deadline, from the start of the run
//		Time     time.Time `json:"time,omitzero"` // that deadline on the wall clock, in UTC
//		Latency  Nanos     `json:"latency_ns"`
//		Cause    Cause     `json:"cause"`
//		Culprit  string    `json:"culprit,omitempty"` // the task, interrupt or limit, where it is known
//		Summary  string    `json:"summary,omitempty"` // why a watched thread's cycle was long, in one sentence
//		Evidence []string  `json:"evidence,omitempty"`
//		AllCPUs  bool      `json:"all_cpus,omitempty"` // every thread had a spike then
//		// Parts say what the CPU did from the deadline on, in order of time. They add up to Latency.
//		// A spike has none if the kernel's trace could not be had.
//		Parts []Part `json:"parts,omitempty"`
//		// Tracks say what each measured CPU did, from a millisecond before the deadline until the cycle began.
//		// That of the spike's own CPU comes first. Only the 16 worst spikes of a traced run have them.
//		Tracks []Track `json:"tracks,omitempty"`
//		// Chain leads from a watched thread to the culprit of its long cycle. Each further link woke the one before.
//		Chain []Link `json:"chain,omitempty"`
//	}
type Spike = result.Spike

// A Thread holds the figures of one sampling thread, or of one recorded task.
// Its settings are those that the kernel reported.
//
// It is defined as:
//
//	type Thread struct {
//		Name     string      `json:"name"`
//		CPU      Count       `json:"cpu"` // Unknown unless pinned to one
//		Policy   rt.Policy   `json:"policy"`
//		Priority Count       `json:"priority"`
//		Slack    Nanos       `json:"slack_ns"`
//		Slice    Nanos       `json:"slice_ns"`
//		Rate     ticker.Rate `json:"rate"`
//
//		// Helper marks a watched thread that is judged only by limits that name it.
//		Helper bool `json:"helper,omitempty"`
//		// Unaccounted says what part of the thread's time is in no figure, and how to settle that. Such a thread passes no limit.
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
//		// Unseen counts the cycles that are in no figure, because their start is not in the trace. None was later
//		// than UnseenMax. A limit passes only if it would hold with each of them as late as UnseenMax.
//		Unseen    Count `json:"unseen,omitempty"`
//		UnseenMax Nanos `json:"unseen_max_ns,omitempty"`
//		// Polls is the number of readings under the method Poll. Each is a cycle, whose latency is the gap before it.
//		Polls   Count    `json:"polls,omitempty"`
//		Polling *Polling `json:"polling,omitempty"` // nil under other methods
//		Watched *Watched `json:"watched,omitempty"` // nil under other methods than Watch
//		// WorkSteps is the amount of work in each cycle, as calibrated on this thread's CPU.
//		WorkSteps Count `json:"work_steps,omitempty"`
//		// Drift is the median of start minus ideal start in the last tenth of the run,
//		// less that in the first tenth.
//		Drift Nanos `json:"drift_ns"`
//
//		// Judged names what a plain limit, such as max=50us, judges in place of latency. It is "wake" for a thread
//		// without latency, and "hardware" if only the gaps in which the kernel did nothing are known.
//		Judged string `json:"judged,omitempty"`
//		// BoundedBy is "finish" for a watched thread without deadlines. A plain limit then passes only if Finish is within it too.
//		BoundedBy string `json:"bounded_by,omitempty"`
//		// Latency is start of work minus deadline, once per deadline.
//		Latency Distribution `json:"latency"`
//		// Wake is wake-up minus the time asked for, once per sleep.
//		Wake Distribution `json:"wake"`
//		// Work is how long the work took, once per cycle, and Finish its end minus
//		// the deadline, once per deadline. Both are nil in a run without work.
//		Work   *Distribution `json:"work,omitempty"`
//		Finish *Distribution `json:"finish,omitempty"`
//		// Interval is from the start of one cycle to that of the next. Only a watched thread has it.
//		Interval *Distribution `json:"interval,omitempty"`
//
//		Usage      *Usage      `json:"usage"`                 // nil until the thread has ended
//		Idle       []IdleState `json:"idle_states,omitempty"` // of its CPU, once the thread has ended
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
//	// Distribution returns the thread's "latency", "wake", "work", "finish", "interval" or "lateness", or nil if it has no such.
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
//		Step   Nanos   `json:"step_ns"`
//		Max    []Nanos `json:"max_ns"`   // the worst latency
//		Missed []Count `json:"missed"`   // counted in the step where the stall began
//		Drift  []Nanos `json:"drift_ns"` // as Thread.Drift, for this step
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
	TraceOff    Trace = result.TraceOff    // "off": only the thread's own counters
	TraceOn     Trace = result.TraceOn     // "on": tasks and interrupts
	TraceStacks Trace = result.TraceStacks // "stacks": and the kernel function that would not yield
)

// A Track is what one CPU did around a spike. Where no slice lies it was idle, unless some are omitted.
//
// It is defined as:
//
//	type Track struct {
//		CPU int `json:"cpu"`
//		// Slices are in order of their start. An interrupt lies within the task or the softirq that it broke into.
//		Slices []Slice `json:"slices"`
//		// Omitted counts the shortest slices, for which there was no room.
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
//		// These count the work, in user mode. They are Unknown without work, or without a PMU.
//		CPUCycles    Count `json:"cpu_cycles"`
//		Instructions Count `json:"instructions"`
//		CacheMisses  Count `json:"cache_misses"`
//	}
type Usage = result.Usage

// A Verdict is the first of these that applies to a run.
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

// Watched holds what only the method [Watch] finds out about a thread.
//
// It is defined as:
//
//	type Watched struct {
//		// Name is the kernel's. It is empty for the one row that threads of different names share.
//		Name string `json:"name,omitempty"`
//		// PID and TID are 0 for a row that is shared. Past the 128th, threads share a row by name.
//		PID     int   `json:"pid,omitempty"`
//		TID     int   `json:"tid,omitempty"`
//		Threads Count `json:"threads"` // in the row
//
//		// SlackLost is the total wake-up lateness that the thread spent within its timer slack, before the timer expired.
//		SlackLost Nanos `json:"slack_lost_ns"`
//		// Sleep and Lag are only in results saved before a thread had Interval.
//		// Such a thread slept for Sleep in each cycle, which took Lag longer.
//		Sleep Nanos `json:"sleep_ns,omitempty"`
//		Lag   Nanos `json:"lag_ns,omitempty"`
//		// Deferred counts the cycles whose timer expired in one of the kernel's threads, as most do under PREEMPT_RT.
//		Deferred    Count `json:"deferred,omitempty"`
//		LocksMemory bool  `json:"locks_memory,omitempty"` // its process has locked memory, as by mlockall
//		// These count its page faults between cycles, after the first few.
//		MinorFaults Count `json:"minor_faults"`
//		MajorFaults Count `json:"major_faults"`
//	}
type Watched = result.Watched
