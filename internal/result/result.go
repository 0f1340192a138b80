// Package result holds what is known of a run, the limits on it, and the judge that turns the two into a verdict.
// It knows no producer: a run, a recorder or an importer fills a [Result], and says in its data how it is to be judged.
//
// Package jitter has an alias for every exported type and constant, so their fields and methods are public.
// What only producers need is a function, which has no alias.
package result

import (
	"time"

	"github.com/takt/takt/internal/machine"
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

	Sampling Sampling `json:"sampling"`
	Program  *Program `json:"program,omitempty"` // nil unless it is a watch
	Ranking  *Ranking `json:"ranking,omitempty"` // nil if causes were not looked for
	Threads  []Thread `json:"threads"`
}

// Settings are a run's settings, as text. The keys are the command's flags, and
// "memory" (locked or unlocked), "slice" and "work_steps" (the first thread's amount of work).
type Settings map[string]string

// An Ending says how a run ended.
type Ending string

// The ways in which a run ends.
const (
	Complete    Ending = "complete"
	Interrupted Ending = "interrupted" // before its duration was over
	Broke       Ending = "broke"       // at a cycle later than BreakOn
	Disturbed   Ending = "disturbed"   // its CPUs, settings or load did not stay as reported; a note says how
	Doubtful    Ending = "doubtful"    // another tool's file may not show the whole run; a note says why
	Running     Ending = "running"     // it had not ended when the result was taken
)

// Sampling says what a result's samples are. Verdicts and reports go by it, and never by the name of the method.
type Sampling struct {
	Deadlines Deadlines `json:"deadlines"`
	// Gaps says that the threads never slept. Each sample is the gap between two readings of the clock.
	Gaps bool `json:"gaps,omitempty"`
	// Watched says that the threads are another program's, which chose their settings.
	Watched bool `json:"watched,omitempty"`
	// Named says that a program named the threads. So each has its own job, and the same name in the next run.
	Named bool `json:"named,omitempty"`
	// By names the tool that made the result, if that tool records no latency. Plain limits then judge the tool's own figure.
	By string `json:"by,omitempty"`
}

// hasDeadlines is false for the zero value too, as in a result that was not read with ReadResult.
func (s Sampling) hasDeadlines() bool {
	return s.Deadlines == DeadlinesPeriodic || s.Deadlines == DeadlinesAligned
}

// Deadlines says where the deadlines of a result's threads lie.
type Deadlines string

// The kinds of [Deadlines].
const (
	DeadlinesNone     Deadlines = "none"     // the threads keep no schedule, so they cannot miss any
	DeadlinesPeriodic Deadlines = "periodic" // whole periods apart, from whenever each thread began
	DeadlinesAligned  Deadlines = "aligned"  // at whole multiples of the period on the clock, so the duration tells their number
)
