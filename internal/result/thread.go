package result

import (
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Thread holds the figures of one sampling thread, or of one recorded task.
// Its settings are those that the kernel reported. A plain limit is one without a prefix, such as max=50us.
type Thread struct {
	Name     string      `json:"name"`
	CPU      Count       `json:"cpu"` // the CPU that the thread is pinned to; Unknown unless there is exactly one
	Policy   rt.Policy   `json:"policy"`
	Priority Count       `json:"priority"`
	Slack    Nanos       `json:"slack_ns"` // the timer slack
	Slice    Nanos       `json:"slice_ns"` // the scheduler's time slice
	Rate     ticker.Rate `json:"rate"`

	// Helper marks a watched thread that is judged only by limits that name it.
	Helper bool `json:"helper,omitempty"`
	// Unaccounted says in words what part of the thread's time is in no figure, and how to fix that. If it is set, the thread
	// passes no limit.
	Unaccounted string `json:"unaccounted,omitempty"`

	Cycles   Count `json:"cycles"`   // deadlines served
	Missed   Count `json:"missed"`   // deadlines that passed unserved
	Overruns Count `json:"overruns"` // cycles whose work ended after the next deadline; Unknown without work
	Dropped  Count `json:"dropped"`  // cycles whose samples were lost: in the counts and extremes, but in no histogram
	Rests    Count `json:"rests"`    // forced sleeps, imposed when the thread had held its CPU too long
	// Unfinished counts the deadlines whose work was cut short, or never began. Their
	// times are in the figures as lower bounds, so they can fail a limit and cannot pass one.
	Unfinished Count `json:"unfinished,omitempty"`
	// Unseen counts the cycles whose lateness the trace does not show. None was later than UnseenMax.
	// A limit passes only if it would hold with each of them as late as UnseenMax.
	Unseen    Count `json:"unseen,omitempty"`
	UnseenMax Nanos `json:"unseen_max_ns,omitempty"`
	// Polls is the number of readings under the method Poll. Each reading is a cycle, whose latency is the gap before it.
	Polls   Count    `json:"polls,omitempty"`
	Polling *Polling `json:"polling,omitempty"` // nil under other methods
	Watched *Watched `json:"watched,omitempty"` // nil under other methods than Watch
	// WorkSteps is the amount of work in each cycle, as calibrated on this thread's CPU.
	WorkSteps Count `json:"work_steps,omitempty"`
	// Drift is how far the cycles moved from their ideal start times: the median of start minus ideal start in the last tenth of
	// the run, minus the same median in the first tenth.
	Drift Nanos `json:"drift_ns"`

	// Judged names what a plain limit, such as max=50us, judges in place of latency. It is "wake" for a thread
	// without latency, and "hardware" if only the gaps in which the kernel did nothing are known.
	Judged string `json:"judged,omitempty"`
	// BoundedBy is "finish" for a watched thread without deadlines. A plain limit then passes only if Finish is within it too.
	BoundedBy string `json:"bounded_by,omitempty"`
	// Latency is start of work minus deadline, once per deadline.
	Latency Distribution `json:"latency"`
	// Wake is the time of the wake-up minus the time that the sleep was to end, once per sleep.
	Wake Distribution `json:"wake"`
	// Work is how long the work took, once per cycle, and Finish its end minus
	// the deadline, once per deadline. Both are nil in a run without work.
	Work   *Distribution `json:"work,omitempty"`
	Finish *Distribution `json:"finish,omitempty"`
	// Interval is the time from the start of one cycle to the start of the next. Only a watched thread has it.
	Interval *Distribution `json:"interval,omitempty"`

	Usage      *Usage      `json:"usage"`                 // nil until the thread has ended
	Idle       []IdleState `json:"idle_states,omitempty"` // the idle states of the thread's CPU; nil until the thread has ended
	Timeline   Timeline    `json:"timeline"`
	Spikes     []Spike     `json:"spikes"` // the worst cycles, in order of time
	Recurrence *Recurrence `json:"recurrence,omitempty"`
	Intervals  Intervals   `json:"intervals,omitzero"`
}

// Deadlines returns the number of deadlines in the run.
func (t *Thread) Deadlines() Count { return t.Cycles.Plus(t.Missed) }

// Lateness returns the distribution that a plain limit judges: Wake if Judged says so, and otherwise Latency.
func (t *Thread) Lateness() *Distribution {
	if distributionName(t.Judged) == ofWake {
		return &t.Wake
	}
	return &t.Latency
}

// Watched holds what only the method [Watch] finds out about a thread. Past the 128th thread, threads with the same name share
// one [Thread], which is called a shared row.
type Watched struct {
	// Name is the kernel's name for the thread (comm). It is empty for the one row that threads of different names share.
	Name string `json:"name,omitempty"`
	// PID and TID are 0 for a shared row.
	PID     int   `json:"pid,omitempty"`
	TID     int   `json:"tid,omitempty"`
	Threads Count `json:"threads"` // how many threads the row stands for

	// SlackLost is the total wake-up lateness that the thread spent within its timer slack, before the timer expired.
	SlackLost Nanos `json:"slack_lost_ns"`
	// StartedFinish is set if the thread starts another thread in many of its cycles. It is the longest time from when such a cycle
	// was due until that thread had ended. A limit on work, finish or overruns passes only if it allows that time.
	StartedFinish Nanos `json:"started_finish_ns,omitempty"`
	// Sleep and Lag are only in old results, which have no Thread.Interval.
	// The thread slept for Sleep in each cycle, and its mean cycle was longer than Sleep by Lag.
	Sleep Nanos `json:"sleep_ns,omitempty"`
	Lag   Nanos `json:"lag_ns,omitempty"`
	// Deferred counts the cycles whose timer expired in one of the kernel's threads, as most do under PREEMPT_RT.
	Deferred    Count `json:"deferred,omitempty"`
	LocksMemory bool  `json:"locks_memory,omitempty"` // the thread's process has locked memory, as by mlockall
	// These count the thread's page faults between cycles, after the first few cycles.
	MinorFaults Count `json:"minor_faults"`
	MajorFaults Count `json:"major_faults"`
}

// A Program holds what a watch finds out about the program as a whole.
type Program struct {
	WatcherPID int   `json:"watcher_pid"`            // the process that watched the program
	Running    []int `json:"running_pids,omitempty"` // the program's processes that had not exited when the watch ended
	// IdleRealTime names the program's real-time threads that made no cycles, and did little else. They are not judged.
	IdleRealTime []string `json:"idle_real_time,omitempty"`
}

// Polling summarizes the interruptions of a polling thread. An interruption is a gap of a microsecond or more.
type Polling struct {
	Counter       string `json:"counter"`              // the counter that was read: tsc, cntvct or vdso
	Hertz         Count  `json:"counter_hz,omitempty"` // the counter's measured rate
	Interruptions Count  `json:"interruptions"`
	Lost          Nanos  `json:"lost_ns"` // the total length of the interruptions; the thread ran for the rest of the time

	// These are the number and the longest of the interruptions in which the kernel did nothing, so that the hardware,
	// the firmware or the host caused them. Both are Unknown without the kernel's trace. The limit hardware.max judges HardwareMax.
	HardwareGaps Count `json:"hardware_gaps"`
	HardwareMax  Nanos `json:"hardware_max_ns"` // 0 if there were none
	// UnexplainedMax is the longest interruption that the trace does not cover. The hardware may have caused it too.
	UnexplainedMax Nanos `json:"unexplained_max_ns"`
	SMIs           Count `json:"smis"` // the system management interrupts; Unknown if they cannot be counted
}

// Usage is what a thread consumed during the run.
type Usage struct {
	Wall Nanos `json:"wall_ns"`
	CPU  Nanos `json:"cpu_ns"`
	// Most kernels split CPU time into these two by sampling at the timer tick.
	User   Nanos `json:"user_ns"`
	System Nanos `json:"system_ns"`

	Voluntary   Count `json:"voluntary_switches"`
	Involuntary Count `json:"involuntary_switches"`
	Migrations  Count `json:"migrations"`
	MinorFaults Count `json:"minor_faults"`
	MajorFaults Count `json:"major_faults"`

	// These performance counters cover the cycles' work, in user mode. They are Unknown without work, or without a PMU.
	CPUCycles    Count `json:"cpu_cycles"`
	Instructions Count `json:"instructions"`
	CacheMisses  Count `json:"cache_misses"`
}

// An IdleState says how a CPU used one of its idle states during the run.
type IdleState struct {
	Name        string `json:"name"`
	ExitLatency Nanos  `json:"exit_latency_ns"`
	Barred      bool   `json:"barred"`  // the run tried to keep the CPU out of this state
	Entries     Count  `json:"entries"` // how often the CPU entered this state
}

// A Timeline divides a run into at most 256 equal steps. A step in which no cycle
// fell due has an Unknown Max and Drift.
type Timeline struct {
	Step   Nanos   `json:"step_ns"`  // the length of one step
	Max    []Nanos `json:"max_ns"`   // the worst latency in each step
	Missed []Count `json:"missed"`   // the missed deadlines; a stall counts in the step where it began
	Drift  []Nanos `json:"drift_ns"` // the drift in each step; see Thread.Drift
}

// NewThread returns a thread of which only the name is known, for a producer to fill.
func NewThread(name string) Thread {
	return Thread{
		Name:   name,
		Policy: "unknown",
		CPU:    Unknown, Priority: Unknown, Slack: Unknown, Slice: Unknown,
		Cycles: Unknown, Missed: Unknown, Overruns: Unknown, Rests: Unknown, Drift: Unknown,
		Latency: UnknownDistribution(Unknown),
		Wake:    UnknownDistribution(Unknown),
	}
}

// ClearDrift makes the drift of t unknown, for a thread that has no ideal times to drift from.
func ClearDrift(t *Thread) {
	t.Drift = Unknown
	for i := range t.Timeline.Drift {
		t.Timeline.Drift[i] = Unknown
	}
}
