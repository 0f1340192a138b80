package run

import (
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/watch"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Report is what is known of a run so far.
type Report struct {
	Start   time.Time // in UTC
	Length  time.Duration
	Ending  Ending
	Notes   []string
	CPUTime time.Duration // of the whole process

	// These are what the run got, which can differ from its plan.
	CPUs         rt.CPUSet // empty if its one thread is not pinned; in a watch, those on which threads woke
	CStates      CStates
	MemoryLocked bool

	Analysis *analysis.Analysis // nil unless causes are found
	Threads  []Thread           // none with SkipFigures
}

// A Thread is what a report has of one sampling thread.
type Thread struct {
	Name      string
	CPU       int // -1 unless it is pinned
	Settings  rt.Settings
	Rate      ticker.Rate
	WorkSteps int64

	Figures *account.Account
	Polling *method.Polling // nil unless it polls
	Watched *watch.Traits   // nil unless it is another program's
	Latest  []cause.Spike   // as [analysis.Thread.Latest]

	// These are zero until it has ended, and stay so if it was stuck.
	Usage method.Usage
	Idle  []IdleUse
}

// Read passes use a report with up-to-date figures. The run reads no samples meanwhile.
// What the report points to is valid until use returns.
func (r *Run) Read(use func(*Report)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := Report{
		Start:        r.start,
		Length:       time.Duration(max(min(r.end, r.now()), r.begin) - r.begin),
		Ending:       r.ending,
		Notes:        slices.Clone(r.notes.list),
		CPUTime:      r.cpuTime,
		CPUs:         slices.Clone(r.placement.pinned),
		CStates:      r.host.idle.obtained,
		MemoryLocked: r.host.memoryLocked,
		Analysis:     r.analysis,
	}
	switch {
	case r.ending == Running:
		report.CPUTime = machine.ProcessCPU() - r.cpuFrom
	case r.disturbed:
		report.Ending = Disturbed
	}
	for _, t := range r.tracks {
		if t.figures != nil {
			t.flush(r.end)
			report.Threads = append(report.Threads, t.report(r.idleUse))
		}
	}
	if r.watch != nil {
		r.watch.report(&report)
	}
	use(&report)
}

// Final waits until the figures are final, and returns their report.
func (r *Run) Final() (final *Report) {
	<-r.ended
	r.Read(func(report *Report) { final = report })
	return final
}

// Facts returns what the machine was like as the run began. They are zero with SkipFigures.
func (r *Run) Facts() machine.Facts { return r.facts }

func (t *track) report(idleUse map[int][]IdleUse) Thread {
	report := Thread{
		Name:      t.thread.Name(),
		CPU:       -1,
		Settings:  t.thread.Settings(),
		Rate:      t.thread.Rate(),
		WorkSteps: t.thread.WorkSteps(),
		Figures:   t.figures,
		Polling:   t.thread.Polling(t.figures),
		Usage:     t.usage,
	}
	if t.thread.Pinned() {
		report.CPU = report.Settings.CPUs[0]
	}
	if t.usage.Wall > 0 {
		report.Idle = idleUse[report.CPU]
	}
	if t.analysis != nil {
		report.Latest = t.analysis.Latest()
	}
	return report
}

// A Status says what has happened to a thread so far.
type Status struct {
	TID     int           // the kernel's id
	BrokeAt time.Duration // the latency with which it passed Plan.BreakOn first; else 0
	Changed bool          // it was moved to another CPU or policy, which ends the run
}

// Status describes a thread, which is numbered as for [Run.ReadSamples].
func (r *Run) Status(thread int) Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.tracks[thread]
	status := Status{TID: t.thread.Settings().TID, Changed: t.thread.Changed() && t.stuckAt == 0}
	if r.host.tripped() && r.host.wire.ID == thread {
		status.BrokeAt = time.Duration(r.host.wire.Late)
	}
	return status
}
