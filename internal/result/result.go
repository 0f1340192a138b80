// Package result holds what is known of a run, the limits on it, and the judge that turns the two into a verdict.
// It does not depend on the producers of results (runs, recorders and importers). Each producer fills a [Result], whose fields
// say how the result is to be judged.
//
// Package jitter has an alias for every exported type and constant, so their fields and methods are public.
// Operations that only producers need are functions instead of methods, so that they do not become public.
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
	Start   time.Time `json:"start,omitzero"` // when the measurement began, in UTC
	// Duration is the length of the run. All threads count their deadlines over this same window.
	Duration Nanos       `json:"duration_ns"`
	Limits   []Judgement `json:"limits"` // one for each limit that the result was last judged by
	// Notes say where the run differs from what was asked for.
	Notes []string `json:"notes,omitempty"`

	Tool     string            `json:"tool"`              // the program that made the result, and its version
	Command  []string          `json:"command,omitempty"` // the command line of the run
	Asked    Settings          `json:"asked"`             // the settings that were requested
	Obtained Settings          `json:"obtained"`          // the settings that took effect
	Machine  map[string]string `json:"machine,omitempty"` // facts about the machine, as text
	Labels   map[string]string `json:"labels,omitempty"`  // keys and values that the user supplied
	CPUTime  Nanos             `json:"cpu_time_ns"`       // the CPU time that the whole measuring process used

	// Setup holds some of Obtained as typed values. It is saved only as text, in Obtained.
	Setup Setup `json:"-"`
	// Facts holds Machine as typed values. It is saved only as text, in Machine.
	Facts machine.Facts `json:"-"`

	Sampling Sampling `json:"sampling"`
	Program  *Program `json:"program,omitempty"` // nil unless another program was watched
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
	Interrupted Ending = "interrupted" // the run was stopped before its duration was over
	Broke       Ending = "broke"       // the run stopped at a cycle later than Config.BreakOn
	Disturbed   Ending = "disturbed"   // the CPUs, settings or load did not stay as reported; a note says how
	Doubtful    Ending = "doubtful"    // another tool's file may not show the whole run; a note says why
	Running     Ending = "running"     // the run had not ended when the result was made
)

// Sampling says what a result's samples are. Verdicts and reports depend on it, and never on the name of the method.
type Sampling struct {
	Deadlines Deadlines `json:"deadlines"`
	// Gaps says that the threads never slept. Each sample is the gap between two readings of the clock.
	Gaps bool `json:"gaps,omitempty"`
	// Watched says that the threads belong to another program, which chose their settings.
	Watched bool `json:"watched,omitempty"`
	// Named says that a program named the threads. So each thread has its own purpose, and the same name in the next run.
	Named bool `json:"named,omitempty"`
	// By names the tool that made the result, if that tool records no latency. A limit on latency, such as max=50us, then judges
	// the tool's own figure.
	By string `json:"by,omitempty"`
}

// hasDeadlines reports whether the threads have deadlines that they could miss. It is false for the zero Sampling, which a
// result may have if it was not read with ReadResult.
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
