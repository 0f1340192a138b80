// Package watch times the cycles of another program's threads from the kernel's trace, without touching that program.
// Times are nanoseconds on the monotonic clock, and the caller provides any locking.
//
// It works in three stages:
//
//  1. Context switches and wake-ups divide each thread's time into waits and work. Timer events add the deadlines of waits.
//  2. A site is a thread's instruction pointer and stack pointer at a wait. One site is chosen as the thread's main wait.
//  3. A cycle runs from the end of the main wait until the thread is back in that wait. It is counted in the thread's [row].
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

// A Feed delivers the events of the kernel's trace in order of time. [trace.Recorder] implements it.
type Feed interface {
	Follow(until int64, take func(*trace.Step)) (complete bool)
}

// A Watcher turns the feed into the figures of each thread that has cycles. It counts the cycles that fall due in the window, which
// is the time being measured. It reads the feed in rounds, one for each call of [Watcher.Read].
type Watcher struct {
	feed     Feed
	analysis *analysis.Analysis
	root     machine.Root

	begin, end int64 // the window; end is grid.Never before the first Read
	now        int64 // the time up to which the feed has been read
	events     int   // the number of events in the latest round

	members       members
	selector      selector
	clocks        clocks
	timeoutOwners map[uint64]*thread // threads, by the [pageOf] their latest timeout's timer
	timers        map[uint64]*timer  // the timerfds and POSIX timers that the program has started, by kernel address
	cpus          []cpu              // indexed by CPU number
	rows          rows
	stream        *stream // nil unless KeepCycles was called

	usedCPUs       rt.CPUSet // the CPUs on which a cycle has begun
	lostTime       int64     // the total length of the rounds in which part of the trace was overwritten
	hiddenSwitches int64     // the number of switches of the program's threads that the tracepoint did not record
	inspected      bool      // a thread has been looked up in /proc since the last call of Spare
	lostTimers     bool      // evictTimers dropped a pending timer of a thread that has cycles
	notes          []string
	idleRealTime   []string        // the names of real-time threads that made no cycles
	running        []int           // the PIDs of the processes that had not exited at Close
	segments       []cause.Segment // a buffer that addSpike reuses
}

// New returns a Watcher of the process target.PID and its descendants. cpus are the CPUs that feed covers. The feed must be running
// already, so that no new descendant is missed.
func New(root machine.Root, target Target, feed Feed, a *analysis.Analysis, cpus rt.CPUSet) *Watcher {
	return &Watcher{
		feed:          feed,
		analysis:      a,
		root:          root,
		end:           grid.Never,
		members:       newMembers(root, target.PID),
		selector:      newSelector(target),
		clocks:        clocks{read: rt.Clock.Now},
		timeoutOwners: map[uint64]*thread{},
		timers:        map[uint64]*timer{},
		cpus:          make([]cpu, slices.Max(cpus)+1),
		rows:          newRows(),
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

// Read handles the feed's events up to the time now, and explains the spikes among them. end is when the window closes.
func (w *Watcher) Read(now, end int64) {
	length := now - w.now
	w.events = 0
	w.now = now
	w.end = end
	step := w.clocks.measure()
	if step > 0 && now-length < end {
		w.clockStepped(step)
	}
	if !w.feed.Follow(now, w.handle) {
		w.handleLoss(length)
	}
	w.members.prune()
	w.inspect()
	w.analysis.ExplainMigrating(w.usedCPUs, length, w.events)
}

func (w *Watcher) handle(s *trace.Step) {
	w.events++
	switch s.Kind {
	case trace.Switched:
		w.switched(s)
	case trace.SwitchedIn:
		w.switchedIn(s)
	case trace.Woke:
		w.woke(s)
	case trace.Migrated:
		t := w.members.byKernelTID[s.Other]
		if t != nil {
			t.history.add(change{at: s.Time, cpu: int32(s.To), state: t.history.last().state, remote: s.To != s.CPU})
		}
	case trace.Forked:
		w.members.forked(s)
		w.threadStarted(s)
	case trace.Executed:
		w.executed(s)
	case trace.Mapped:
		w.analysis.NoteMapping(s.PID, s.Site.IP, s.Length, s.Time)
	case trace.Closing:
		w.analysis.ForgetDescriptor(s.PID, s.SyscallArg)
	case trace.TimerStarted:
		w.timerStarted(s)
	case trace.TimerAlreadyDue:
		w.timerAlreadyDue(s)
	case trace.TimerExpired:
		w.timerExpired(s)
	case trace.TimerDone:
		w.cpus[s.CPU].endExpiry()
	}
}

// handleLoss forgets all waits, timers and cycles in progress, because part of the trace was overwritten. length is the time since
// the previous Read.
func (w *Watcher) handleLoss(length int64) {
	w.lostTime += max(length, 1)
	w.members.findDescendants()
	clear(w.timers)
	clear(w.cpus)
	for _, t := range w.members.byTID {
		t.forget()
	}
}

// Ended reports whether the target process has exited.
func (w *Watcher) Ended() bool { return w.members.ended() }

// Running returns the PIDs of the program's processes that had not exited at Close.
func (w *Watcher) Running() []int { return w.running }

// Faults returns a sentence for each reason, so far, why the run cannot pass.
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

// addNote adds a note for the result. Only the first few notes are kept.
func (w *Watcher) addNote(format string, args ...any) {
	const maxNotes = 4
	if len(w.notes) < maxNotes {
		w.notes = append(w.notes, fmt.Sprintf(format, args...))
	}
}
