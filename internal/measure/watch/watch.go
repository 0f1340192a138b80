// Package watch times the cycles of another program's threads from the kernel's trace, without touching that program.
// Times are nanoseconds on the monotonic clock, and the caller provides any locking.
//
// It works in three stages:
//
//  1. Switches and wake-ups divide each thread's time into waits, and what lies between them. Timers only add deadlines.
//  2. One site at which the thread waits is its main wait.
//  3. A cycle runs from the end of the main wait until the thread is back in it, and goes into the figures of the thread's row.
package watch

import (
	"fmt"
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// A Feed is the kernel's trace, as [trace.Recorder] passes it on.
type Feed interface {
	Follow(until int64, take func(*trace.Step)) (complete bool)
}

// A Watcher turns the feed into the figures of each thread that cycles.
type Watcher struct {
	feed     Feed
	analysis *analysis.Analysis
	root     machine.Root

	begin, end int64 // of the window
	now        int64 // how far the feed has been read
	steps      int   // in the last round

	members members
	choice  choice
	clocks  clocks
	sleeps  map[uint64]*thread // by the page of the timer of their last timeout
	timers  map[uint64]*timer  // the timerfds and POSIX timers that the program has started, by address
	cpus    []cpu              // by number
	rows    rows
	stream  *stream // nil without one

	usedCPUs       rt.CPUSet // those on which a cycle has begun
	lostTime       int64     // the length of the rounds in which part of the trace was overwritten
	hiddenSwitches int64     // of the program's threads, for which the tracepoint gave no record
	inspected      bool      // a thread has been looked up in /proc since the last call of Spare
	lostTimers     bool
	notes          []string
	idleRealTime   []string // the names of real-time threads that made no cycles
	running        []int    // the processes that had not exited at Close
	segments       []cause.Segment
}

// New returns a Watcher of a process and the descendants that it has now. The feed must be running already, so that none is missed.
func New(root machine.Root, target Target, feed Feed, a *analysis.Analysis, cpus rt.CPUSet) *Watcher {
	return &Watcher{
		feed:     feed,
		analysis: a,
		root:     root,
		end:      grid.Never,
		members:  newMembers(root, target.PID),
		choice:   newChoice(target),
		clocks:   clocks{read: rt.Clock.Now},
		sleeps:   map[uint64]*thread{},
		timers:   map[uint64]*timer{},
		cpus:     make([]cpu, slices.Max(cpus)+1),
		rows:     newRows(),
	}
}

// Start opens the window at begin.
func (w *Watcher) Start(begin int64) {
	w.begin = begin
	w.now = begin
	for _, t := range w.members.byTID {
		if t.firstAwake == 0 {
			t.awakeSince = begin
		}
	}
}

// Read is one round of reading, up to now, for a window that closes at end.
func (w *Watcher) Read(now, end int64) {
	length := now - w.now
	w.steps = 0
	w.now = now
	w.end = end
	step := w.clocks.measure()
	if step > 0 && now-length < end {
		w.clockStepped(step)
	}
	if !w.feed.Follow(now, w.take) {
		w.lose(length)
	}
	w.members.prune()
	w.inspect()
	w.analysis.ExplainMigrating(w.usedCPUs, length, w.steps)
}

func (w *Watcher) take(s *trace.Step) {
	w.steps++
	switch s.Kind {
	case trace.Switched:
		w.switched(s)
	case trace.SwitchedIn:
		w.switchedIn(s)
	case trace.Woke:
		w.woke(s)
	case trace.Migrated:
		t := w.members.byID[s.Other]
		if t != nil {
			t.history.add(change{at: s.Time, cpu: int32(s.To), state: t.history.last().state, remote: s.To != s.CPU})
		}
	case trace.Forked:
		w.members.forked(s)
	case trace.Executed:
		w.executed(s)
	case trace.Mapped:
		w.analysis.NoteMapping(s.PID, s.Site.IP, s.Length, s.Time)
	case trace.Redirected:
		w.analysis.ForgetDescriptor(s.PID, s.Operand)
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

// lose forgets all waits, timers and cycles under way, because part of the trace was overwritten. length is the time since the last Read.
func (w *Watcher) lose(length int64) {
	w.lostTime += max(length, 1)
	w.members.findDescendants()
	clear(w.timers)
	clear(w.cpus)
	for _, t := range w.members.byTID {
		t.forget()
	}
}

// Ended reports whether the process has exited.
func (w *Watcher) Ended() bool { return w.members.ended() }

// Running returns the program's processes that had not exited at Close.
func (w *Watcher) Running() []int { return w.running }

// Faults say why the figures cannot pass, so far.
func (w *Watcher) Faults() (faults []string) {
	if w.lostTime > 0 {
		const text = "The kernel's trace came faster than it could be read, so the wake-ups of %s were lost. " +
			"Give the watching process a CPU that the program does not use."
		faults = append(faults, fmt.Sprintf(text, result.Nanos(w.lostTime)))
	}
	if w.hiddenSwitches > 0 {
		const text = "The trace lacks %s switches of the program's threads. Another tool's BPF program on sched_switch can hide them: stop it."
		faults = append(faults, fmt.Sprintf(text, result.Count(w.hiddenSwitches)))
	}
	if w.lostTimers {
		faults = append(faults, fmt.Sprintf("The program had more than %d timers, so some deadlines went unseen.", maxTimers))
	}
	return faults
}

// addNote keeps the first few notes.
func (w *Watcher) addNote(format string, args ...any) {
	const maxNotes = 4
	if len(w.notes) < maxNotes {
		w.notes = append(w.notes, fmt.Sprintf(format, args...))
	}
}
