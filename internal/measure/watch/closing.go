package watch

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file accounts for the time before a thread's first cycle, and after its last.

const (
	// Timeout is how long after the window a thread may take to end its last cycle.
	Timeout = time.Second
	// maxMargin is how long a thread may take to start or to shut down, in ns. The trace cannot tell either from a hang.
	maxMargin = 250e6
)

// checkFirstCycle checks that t's first cycle came soon enough. A thread older than the watch should cycle from the start of the watch.
func (w *Watcher) checkFirstCycle(t *thread) {
	wt := &t.cycles.current
	period := t.role.period
	if period == 0 && t.main.onGrid() {
		period = t.main.interval()
	}
	if t.existed {
		t.countCutInterval(w.begin, wt.start)
	}
	missing := wt.entered - max(t.firstAwake, w.begin)
	if period > 0 {
		missing = wt.entered - w.begin - period
	}
	if t.existed && missing > maxMargin {
		const text = "did not come to its main wait in the first %v, so it may have hung; if it was starting, watch it once it has started"
		t.row.cannotAccount(text, result.Nanos(wt.entered-w.begin))
	}
}

// countCutInterval handles the time between from and to, in which t had no cycle, at the start or end of t's observation. That time is a
// lower bound on a whole interval, so it is recorded only if it exceeds t's mean interval.
func (t *thread) countCutInterval(from, to int64) {
	if from != 0 && t.row != nil && to-from > t.main.interval() {
		figures := t.row.flush().Stats
		figures.AddInterval(to - from)
		figures.Settle()
	}
}

// Unfinished reports whether a judged thread has yet to end a cycle that fell due in the window.
func (w *Watcher) Unfinished() bool {
	for _, t := range w.members.byTID {
		if t.row != nil && w.isJudged(t.row) && w.unaccountedFrom(t) < w.end {
			return true
		}
	}
	return false
}

// unaccountedFrom returns when t's first unfinished cycle was due, or grid.Never if none is expected. t must have a main wait.
func (w *Watcher) unaccountedFrom(t *thread) int64 {
	c, wt := &t.cycles, &t.wait
	from := int64(grid.Never)
	inMain := t.phase != noWait && t.main.isAt(wt.site)
	switch {
	case c.open:
		from = c.current.due
	case inMain && t.phase >= woken:
		from = wt.due
	case inMain && t.timeout.armed:
		from = w.clocks.latest(t.timeout.soft, t.timeout.started)
	}
	switch {
	case c.lastStart == 0:
	case t.role.period > 0:
		from = min(from, c.lastStart+t.role.period)
	case c.hasGrid():
		from = min(from, max(c.lastStart+c.schedule.period, w.askedFor(t)))
	}
	return from
}

// askedFor returns the latest deadline that t has asked to wait for and has not served.
func (w *Watcher) askedFor(t *thread) int64 {
	latest := max(t.cycles.current.abandoned, t.wait.abandoned)
	if t.timeout.armed {
		latest = max(latest, w.clocks.latest(t.timeout.soft, t.timeout.started))
	}
	if t.timer != nil {
		latest = max(latest, w.clocks.latest(t.timer.soft, t.timer.started))
	}
	return latest
}

// exited closes the figures of t, which exited at the time at, and stops tracking t.
func (w *Watcher) exited(t *thread, at int64) {
	w.completeWait(t)
	w.settleMainWait(t)
	// The wake-up that lets a thread exit begins no cycle, unless it is a timer's.
	w.closeThread(t, at, maxMargin, t.cycles.current.byTimer())
	if t.row != nil && t.row.thread == t {
		t.row.alive = false
		t.row.exitedAt = at
	}
	w.forgetTimeout(t)
	w.members.remove(t)
	t.history = history{}
	t.main.pending = nil
}

// closeThread accounts for the end of t, which was observed until the time at. t may spend the final margin nanoseconds without a cycle.
// countsLast says whether to count the start of a cycle that is still open.
func (w *Watcher) closeThread(t *thread, at, margin int64, countsLast bool) {
	if w.roleOf(t).excluded {
		return
	}
	if !t.main.found {
		w.closeWithoutCycles(t, at)
		return
	}
	t.checkLastObject(min(at, w.end), maxMargin)
	from := w.unaccountedFrom(t)
	if t.cycles.open && countsLast {
		from = max(from, t.cycles.current.start)
		w.countCycle(t, sample.None)
	}
	if at >= w.end || at-t.cycles.lastStart > margin {
		t.countCutInterval(t.cycles.lastStart, min(at, w.end))
	}
	if t.row != nil && from < w.end && at-from > margin {
		const text = "ended no cycle in its last %v, so it may have hung; if its loop was over, give a --duration that ends before"
		t.row.cannotAccount(text, result.Nanos(at-from))
	}
}

// closeWithoutCycles closes t, which has no main wait. If t is real-time or named, and was awake for long, its row cannot pass.
func (w *Watcher) closeWithoutCycles(t *thread, at int64) {
	if !t.isRealTime() && !t.role.named {
		return
	}
	awake := t.awake(min(at, w.end))
	if awake > min(maxMargin, (w.end-w.begin)/2) {
		r := w.rowOf(t)
		r.realTime = r.realTime || t.isRealTime()
		r.priority = t.realTimePriority()
		w.rows.anyRealTime = w.rows.anyRealTime || r.realTime
		const text = "worked for %v, but came back to no wait, so it cannot be measured; choose the threads to judge with --thread"
		r.cannotAccount(text, result.Nanos(awake))
		return
	}
	const maxNames = 16
	if t.isRealTime() && len(w.idleRealTime) < maxNames && !slices.Contains(w.idleRealTime, t.name) {
		w.idleRealTime = append(w.idleRealTime, t.name)
	}
}

// Close makes the figures final, after the last Read. notes say which figures are only bounds, and faults say why the run cannot pass.
func (w *Watcher) Close() (notes, faults []string) {
	for _, tid := range slices.Sorted(maps.Keys(w.members.byTID)) {
		t := w.members.byTID[tid]
		if t.phase == resumed {
			w.completeWait(t)
		}
		w.settleMainWait(t)
		if !t.main.found {
			w.readPriority(t)
		}
		if t.phase == woken && t.main.isAt(t.wait.site) && t.wait.due < w.end && w.now-t.wait.due > maxMargin && !w.roleOf(t).excluded {
			w.countStarved(t)
			continue
		}
		w.closeThread(t, w.now, w.closingMargin(t), true)
	}
	w.running = w.members.running()
	w.analysis.ExplainMigrating(w.usedCPUs, int64(Timeout), 0)
	w.analysis.FinishLong(w.usedCPUs)
	notes = slices.Concat(w.notes, w.rowNotes())
	if w.analysis.Unreplayed() > 0 {
		const text = "Spikes came too fast to explain them all. The %s least are ranked as unknown."
		notes = append(notes, fmt.Sprintf(text, result.Count(w.analysis.Unreplayed())))
	}
	faults = append(w.Faults(), w.choice.faults()...)
	if len(w.idleRealTime) > 0 && !w.rows.anyRealTime && len(w.choice.names) == 0 && len(w.usedCPUs) > 0 {
		const text = "No real-time thread made a cycle, so %s may have hung. To judge an ordinary thread, choose it with --thread."
		faults = append(faults, fmt.Sprintf(text, w.idleRealTime[0]))
	}
	return append(notes, w.earlyEndNote()...), faults
}

// earlyEndNote tells of a program that went on long after all its judged threads had exited.
func (w *Watcher) earlyEndNote() []string {
	var last int64
	for _, r := range w.rows.all {
		if !w.isJudged(r) {
			continue
		}
		if r.alive || r.thread == nil {
			return nil
		}
		last = max(last, r.exitedAt)
	}
	if last == 0 || w.end-last < 2*maxMargin {
		return nil
	}
	return []string{fmt.Sprintf("The judged threads had exited %v before the watch ended.", result.Nanos(w.end-last))}
}

// closingMargin returns how long t may go without a cycle at the end: 0 if t is judged and the watch waited Timeout, else maxMargin.
func (w *Watcher) closingMargin(t *thread) int64 {
	if t.row != nil && w.isJudged(t.row) && w.now-w.end >= int64(Timeout) {
		return 0
	}
	return maxMargin
}

// readPriority takes a thread's priority from /proc, since the trace shows it only as the thread leaves a CPU.
func (w *Watcher) readPriority(t *thread) {
	settings, ok := w.root.Thread(int(t.tid))
	switch {
	case ok && settings.Policy == "deadline":
		t.priority = -1
	case ok && settings.Priority > 0:
		t.priority = trace.KernelPriority(settings.Priority)
	}
}

// countStarved counts the deadline of a thread that has been woken, and is still kept from running.
func (w *Watcher) countStarved(t *thread) {
	wt := t.wait
	if t.stopped && wt.abandoned != 0 {
		wt.due = wt.abandoned
	}
	if wt.due >= w.end {
		return
	}
	figures := w.rowOf(t).flush()
	s := figures.AddUnserved(account.UnservedAt(wt.due, w.end), w.now)
	figures.Stats.AddUnfinishedWake(s.Late)
	wt.start = w.now
	w.addSpike(t, &wt, wt.due, w.now)
}

// clockStepped handles a step of the wall clock by size nanoseconds. The step may have moved the deadlines of any thread that has neither a
// stated period nor a grid on the monotonic clock.
func (w *Watcher) clockStepped(size int64) {
	for _, t := range w.members.byTID {
		monotonic := t.role.period > 0 || (t.cycles.hasGrid() && !t.cycles.lastTimer.wallClock)
		if t.row != nil && !monotonic {
			t.row.addUnseen(size)
		}
	}
	w.addNote("The wall clock was stepped by %v after %v, which may have moved the program's deadlines.",
		result.Nanos(size), result.Nanos(w.now-w.begin))
}
