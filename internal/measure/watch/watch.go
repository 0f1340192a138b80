// Package watch times the waits of another program from the kernel's record, without touching that program.
// Times are nanoseconds on the monotonic clock, and the user provides any locking.
//
// A timer's start gives a deadline. Its expiry shows which thread it was for, and the cycle begins when that thread next runs.
package watch

import (
	"fmt"
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// A Target says what to watch.
type Target struct {
	PID     int      // it and its descendants, but never the watching process itself
	Threads []string // the names or the numbers of those that count; all do if there are none
}

// A Feed is the kernel's record, as [trace.Recorder] passes it on.
type Feed interface {
	Follow(until int64, take func(*trace.Step)) (whole bool)
}

// A Watcher turns the feed into the figures of each thread that makes timed waits.
type Watcher struct {
	feed     Feed
	analysis *analysis.Analysis
	root     machine.Root

	begin, end int64 // of the window of deadlines
	now        int64 // how far the feed has been read

	steps int // in the last round

	members members
	choice  choice
	clocks  clocks
	timers  map[uint64]timer // those that the program has started, by address
	cpus    []cpu            // by number
	rows    rows
	stream  *stream // nil without one

	used   rt.CPUSet // the CPUs on which a cycle has begun
	lost   int64     // how much of the run the rounds covered in which part of the record was lost
	unseen []string  // notes on cycles that may have been late
	legs   []cause.Segment
}

// New returns a Watcher of a process and the descendants that it has now. The feed must be running already, so that none is missed.
func New(root machine.Root, target Target, feed Feed, a *analysis.Analysis, cpus rt.CPUSet) *Watcher {
	return &Watcher{
		feed:     feed,
		analysis: a,
		root:     root,
		end:      grid.Never,
		members:  newMembers(root, target.PID),
		choice:   newChoice(target.Threads),
		clocks:   clocks{read: rt.Clock.Now},
		timers:   map[uint64]timer{},
		rows:     rows{placeholder: row{ledger: ledger{figures: account.NewSparse()}}},
		cpus:     make([]cpu, slices.Max(cpus)+1),
	}
}

// Start opens the window.
func (w *Watcher) Start(begin int64) {
	w.begin = begin
	w.now = begin
}

// Read is one round of reading, up to now, for a window that closes at end.
func (w *Watcher) Read(now, end int64) {
	length := now - w.now
	w.steps = 0
	w.now = now
	w.end = end
	w.clocks.measure(now)
	if !w.feed.Follow(now, w.take) {
		w.lose(length)
	}
	w.inspect()
	w.analysis.ExplainMigrating(w.used, length, w.steps)
}

func (w *Watcher) take(s *trace.Step) {
	w.steps++
	switch s.Kind {
	case trace.Switched:
		w.switched(s)
	case trace.SwitchedIn:
		w.arrived(s)
	case trace.Woke:
		w.woke(s)
	case trace.Migrated:
		t := w.members.threads[s.Other]
		if t != nil {
			t.trail.add(move{at: s.Time, cpu: s.To, state: t.trail.last().state, remote: s.To != s.CPU})
		}
	case trace.Forked:
		w.members.forked(s)
	case trace.TimerStarted:
		w.timerStarted(s)
	case trace.TimerPassed:
		w.timerPassed(s)
	case trace.TimerExpired:
		w.timerExpired(s)
	case trace.TimerDone:
		w.cpus[s.CPU].endExpiry()
	}
}

// lose forgets all that was under way, since its end may be in what was lost.
func (w *Watcher) lose(length int64) {
	w.lost += max(length, 1)
	w.members.findDescendants()
	clear(w.timers)
	clear(w.cpus)
	for _, t := range w.members.threads {
		t.forget()
	}
}

// Ended reports whether the process has exited.
func (w *Watcher) Ended() bool { return w.members.ended() }

// CPUs returns those on which the threads have woken.
func (w *Watcher) CPUs() rt.CPUSet { return slices.Clone(w.used) }

// Faults say why the figures cannot pass, so far.
func (w *Watcher) Faults() (faults []string) {
	if w.lost > 0 {
		const text = "The kernel's record came faster than it could be read, so the wake-ups of %s were lost. " +
			"Give the watching process a CPU that the program does not use."
		faults = append(faults, fmt.Sprintf(text, result.Nanos(w.lost)))
	}
	return append(faults, w.unseen...)
}
