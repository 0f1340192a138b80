package jitter

import (
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// Format is the version of the JSON that a [Result] is saved as.
const Format = 1

// A Result is all that is known of a run. Every report is made from one.
// Save it with [encoding/json.Marshal], and load it with [ReadResult].
type Result struct {
	Format  int       `json:"format"`
	Verdict Verdict   `json:"verdict"`
	Ending  Ending    `json:"ending"`
	Start   time.Time `json:"start,omitzero"` // in UTC
	// Duration is the length of the run. All threads count their deadlines over this same window.
	Duration Nanos       `json:"duration_ns"`
	Limits   []Judgement `json:"limits"`
	// Notes say where the run differs from what was asked for.
	Notes []string `json:"notes,omitempty"`

	Tool     string            `json:"tool"`
	Command  []string          `json:"command,omitempty"`
	Asked    Settings          `json:"asked"`
	Obtained Settings          `json:"obtained"`
	Machine  map[string]string `json:"machine,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"` // the user's own
	CPUTime  Nanos             `json:"cpu_time_ns"`      // of the whole process

	// Setup is the part of Obtained that programs act on. It is saved only as text, in Obtained.
	Setup Setup `json:"-"`
	// Facts are Machine as typed values, for reports to act on. They too are saved only as text.
	Facts machine.Facts `json:"-"`

	Ranking *Ranking `json:"ranking,omitempty"` // nil if causes were not looked for
	Threads []Thread `json:"threads"`
}

// Settings are a run's settings, as text. The keys are the command's flags, and
// "memory" (locked or unlocked), "slice" and "work_steps" (the first thread's amount of work).
type Settings map[string]string

// An Ending says how a run ended.
type Ending = run.Ending

// The ways in which a run ends.
const (
	Complete    Ending = run.Complete
	Interrupted Ending = run.Interrupted // before its duration was over
	Broke       Ending = run.Broke       // at a cycle later than BreakOn
	Disturbed   Ending = run.Disturbed   // its CPUs, settings or load did not stay as reported; a note says how
	Doubtful    Ending = "doubtful"      // another tool's file may not show the whole run; a note says why
	Running     Ending = run.Running     // it had not ended when the result was taken
)

// A Thread holds the figures of one sampling thread, or of one recorded task.
// Its settings are those that the kernel reported.
type Thread struct {
	Name     string      `json:"name"`
	CPU      Count       `json:"cpu"` // Unknown unless pinned to one
	Policy   rt.Policy   `json:"policy"`
	Priority Count       `json:"priority"`
	Slack    Nanos       `json:"slack_ns"`
	Slice    Nanos       `json:"slice_ns"`
	Rate     ticker.Rate `json:"rate"`

	Cycles   Count `json:"cycles"`   // deadlines served
	Missed   Count `json:"missed"`   // deadlines that passed unserved
	Overruns Count `json:"overruns"` // cycles whose work ended after the next deadline; Unknown without work
	Dropped  Count `json:"dropped"`  // cycles whose samples were lost: in the counts and extremes, but in no histogram
	Rests    Count `json:"rests"`    // times the thread was made to sleep, having held its CPU too long
	// Unfinished counts the deadlines whose work was cut short, or never began. Their
	// times are in the figures as lower bounds, so they can fail a limit and cannot pass one.
	Unfinished Count `json:"unfinished,omitempty"`
	// Polls is the number of readings under the method Poll. Each is a cycle, whose latency is the gap before it.
	Polls   Count    `json:"polls,omitempty"`
	Polling *Polling `json:"polling,omitempty"` // nil under other methods
	Watched *Watched `json:"watched,omitempty"` // nil under other methods than Watch
	// WorkSteps is the amount of work in each cycle, as calibrated on this thread's CPU.
	WorkSteps Count `json:"work_steps,omitempty"`
	// Drift is the median of start minus ideal start in the last tenth of the run,
	// less that in the first tenth.
	Drift Nanos `json:"drift_ns"`

	// Latency is start of work minus deadline, once per deadline.
	Latency Distribution `json:"latency"`
	// Wake is wake-up minus the time asked for, once per sleep.
	Wake Distribution `json:"wake"`
	// Work is how long the work took, once per cycle, and Finish its end minus
	// the deadline, once per deadline. Both are nil in a run without work.
	Work   *Distribution `json:"work,omitempty"`
	Finish *Distribution `json:"finish,omitempty"`

	Usage      *Usage      `json:"usage"`                 // nil until the thread has ended
	Idle       []IdleState `json:"idle_states,omitempty"` // of its CPU, once the thread has ended
	Timeline   Timeline    `json:"timeline"`
	Spikes     []Spike     `json:"spikes"` // the worst cycles, in order of time
	Recurrence *Recurrence `json:"recurrence,omitempty"`
	Intervals  Intervals   `json:"intervals,omitzero"`
}

// Deadlines returns the number of deadlines in the run.
func (t *Thread) Deadlines() Count { return t.Cycles.Plus(t.Missed) }

// Polling sums up what took the CPU from a polling thread. An interruption is a gap of a microsecond or more.
type Polling struct {
	Counter       string `json:"counter"`              // what was read: tsc, cntvct or vdso
	Hertz         Count  `json:"counter_hz,omitempty"` // its measured rate
	Interruptions Count  `json:"interruptions"`
	Lost          Nanos  `json:"lost_ns"` // their sum; the rest of the run was left to the thread

	// These count the interruptions in which the kernel did nothing: they are the hardware's, the firmware's or
	// the host's. Both are Unknown without the kernel's record. The limit hardware.max judges HardwareMax.
	HardwareGaps Count `json:"hardware_gaps"`
	HardwareMax  Nanos `json:"hardware_max_ns"` // 0 if there were none
	// UnexplainedMax is the longest interruption of which there is no record. It may have been the hardware's too.
	UnexplainedMax Nanos `json:"unexplained_max_ns"`
	SMIs           Count `json:"smis"` // Unknown where there is no counter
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

	// These count the work, in user mode. They are Unknown without work, or without a PMU.
	CPUCycles    Count `json:"cpu_cycles"`
	Instructions Count `json:"instructions"`
	CacheMisses  Count `json:"cache_misses"`
}

// An IdleState says how a CPU used one of its idle states during the run.
type IdleState struct {
	Name        string `json:"name"`
	ExitLatency Nanos  `json:"exit_latency_ns"`
	Barred      bool   `json:"barred"` // the run meant to keep the CPU out of it
	Entries     Count  `json:"entries"`
}

// A Timeline divides a run into at most 256 equal steps. A step in which no cycle
// fell due has an Unknown Max and Drift.
type Timeline struct {
	Step   Nanos   `json:"step_ns"`
	Max    []Nanos `json:"max_ns"`   // the worst latency
	Missed []Count `json:"missed"`   // counted in the step where the stall began
	Drift  []Nanos `json:"drift_ns"` // as Thread.Drift, for this step
}
