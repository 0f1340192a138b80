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

// This file accounts for the time before a thread's first cycle and after its last, so that a hang there cannot pass unnoticed.

const (
	// Timeout is how long after the window a thread may take to end its last cycle.
	Timeout = time.Second
	// maxMargin is how long a thread may take to start up or to shut down, in ns. The trace cannot tell either from a hang.
	maxMargin = 250e6
)

// checkFirstCycle marks t's row as unable to pass if t's first cycle came too late. That applies only to a thread that existed before
// the watch, which should have cycles from the start of the window.
func (w *Watcher) checkFirstCycle(t *thread) {
	wt := &t.cycles.current
	period := t.role.period
	if period == 0 && t.main.onGrid() {
		period = t.main.interval()
	}
	if t.existed {
		t.countPartialInterval(w.begin, wt.resumedAt)
	}
	missing := wt.enteredAt - max(t.firstAwake, w.begin)
	if period > 0 {
		missing = wt.enteredAt - w.begin - period
	}
	if t.existed && missing > maxMargin {
		const text = "did not come to its main wait in the first %v, so it may have hung; if it was starting, watch it once it has started"
		t.row.cannotAccount(text, result.Nanos(wt.enteredAt-w.begin))
	}
}

// countPartialInterval records the time between from and to, in which t had no cycle, as an interval. That time lies at the start or
// end of t's observation, and is only a lower bound on a whole interval. So it is recorded only if it exceeds t's mean interval.
func (t *thread) countPartialInterval(from, to int64) {
	if from != 0 && t.row != nil && to-from > t.main.interval() {
		figures := t.row.flush().Stats
		figures.AddInterval(to - from)
		figures.Settle()
	}
}

// Unfinished reports whether a judged thread has yet to end a cycle that fell due in the window.
func (w *Watcher) Unfinished() bool {
	for _, t := range w.members.byTID {
		if t.row != nil && w.isJudged(t.row) && w.firstUnfinishedDue(t) < w.end {
			return true
		}
	}
	return false
}

// firstUnfinishedDue returns when t's first unfinished cycle was due, or grid.Never if none is expected. t must have a main wait.
func (w *Watcher) firstUnfinishedDue(t *thread) int64 {
	c, wt := &t.cycles, &t.wait
	from := int64(grid.Never)
	inMain := t.phase != noWait && t.main.isAt(wt.site)
	switch {
	case c.open:
		from = c.current.due
	case inMain && t.phase >= woken:
		from = wt.due
	case inMain && t.timeout.armed:
		from = w.clocks.latestMonotonic(t.timeout.soft, t.timeout.armedAt)
	}
	switch {
	case c.lastStart == 0:
	case t.role.period > 0:
		from = min(from, c.lastStart+t.role.period)
	case c.hasGrid():
		from = min(from, max(c.lastStart+c.schedule.period, w.latestUnservedDue(t)))
	}
	return from
}

// latestUnservedDue returns the latest deadline among t's armed timeout, its cancelled timeouts and its timer, or 0 if t has none.
func (w *Watcher) latestUnservedDue(t *thread) int64 {
	latest := max(t.cycles.current.cancelledDue, t.wait.cancelledDue)
	if t.timeout.armed {
		latest = max(latest, w.clocks.latestMonotonic(t.timeout.soft, t.timeout.armedAt))
	}
	if t.timer != nil {
		latest = max(latest, w.clocks.latestMonotonic(t.timer.soft, t.timer.armedAt))
	}
	return latest
}

// exited closes the figures of t, which exited at the time at, and stops tracking t.
func (w *Watcher) exited(t *thread, at int64) {
	w.completeWait(t)
	w.finishMainWait(t)
	// The wake-up that lets a thread exit begins no cycle, unless a timer caused it.
	w.closeThread(t, at, maxMargin, t.cycles.current.byTimer())
	if t.row != nil && t.row.thread == t {
		t.row.alive = false
		t.row.exitedAt = at
	}
	w.forgetTimeout(t)
	w.members.remove(t)
	t.history = history{}
	t.main.pending = nil
	t.origin = origin{} // or threads that each start the next would all stay in memory
}

// closeThread accounts for the end of t, which was observed until the time at. If t went without a cycle for more than the final
// margin nanoseconds, its row cannot pass. countsLast says whether to count the start of a cycle that is still open.
func (w *Watcher) closeThread(t *thread, at, margin int64, countsLast bool) {
	if w.roleOf(t).excluded {
		return
	}
	t.countHandoff(at)
	if !t.main.found {
		w.closeWithoutCycles(t, at)
		return
	}
	t.checkLastObject(min(at, w.end), maxMargin)
	from := w.firstUnfinishedDue(t)
	if t.cycles.open && countsLast {
		from = max(from, t.cycles.current.resumedAt)
		w.countCycle(t, sample.None)
	}
	if at >= w.end || at-t.cycles.lastStart > margin {
		t.countPartialInterval(t.cycles.lastStart, min(at, w.end))
	}
	if t.row != nil && from < w.end && at-from > margin {
		const text = "ended no cycle in its last %v, so it may have hung; if its loop was over, give a --duration that ends before"
		t.row.cannotAccount(text, result.Nanos(at-from))
	}
}

// closeWithoutCycles accounts for t, which was observed until the time at and has no main wait. If t is real-time or the Target names
// it, and t was awake for long, its row cannot pass.
func (w *Watcher) closeWithoutCycles(t *thread, at int64) {
	if !t.isRealTime() && !t.role.named {
		return
	}
	awake := t.awakeTime(min(at, w.end))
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
		w.finishMainWait(t)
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
	faults = append(w.Faults(), w.selector.faults()...)
	if len(w.idleRealTime) > 0 && !w.rows.anyRealTime && len(w.selector.names) == 0 && len(w.usedCPUs) > 0 {
		const text = "No real-time thread made a cycle, so %s may have hung. To judge an ordinary thread, choose it with --thread."
		faults = append(faults, fmt.Sprintf(text, w.idleRealTime[0]))
	}
	return append(notes, w.earlyEndNote()...), faults
}

// earlyEndNote returns a note if the watch went on long after all the judged threads had exited, and otherwise nil.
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

// readPriority reads t's priority from /proc, since the trace shows a priority only when a thread leaves a CPU.
func (w *Watcher) readPriority(t *thread) {
	settings, ok := w.root.Thread(int(t.tid))
	switch {
	case ok && settings.Policy == "deadline":
		t.priority = -1
	case ok && settings.Priority > 0:
		t.priority = trace.KernelPriority(settings.Priority)
	}
}

// countStarved counts an unserved deadline and a spike for t, which was woken from its main wait and has still not run at Close.
func (w *Watcher) countStarved(t *thread) {
	wt := t.wait
	if t.stopped && wt.cancelledDue != 0 {
		wt.due = wt.cancelledDue
	}
	if wt.due >= w.end {
		return
	}
	figures := w.rowOf(t).flush()
	s := figures.AddUnserved(account.UnservedAt(wt.due, w.end), w.now)
	figures.Stats.AddUnfinishedWake(s.Length)
	wt.resumedAt = w.now
	w.addSpike(t, &wt, wt.due, w.now)
}

// clockStepped handles a step of the wall clock by size nanoseconds. The step may have moved the deadlines of any thread that has
// neither a stated period nor a grid on the monotonic clock.
func (w *Watcher) clockStepped(size int64) {
	for _, t := range w.members.byTID {
		monotonic := t.role.period > 0 || (t.cycles.hasGrid() && !t.cycles.lastAbsolute.wallClock)
		if t.row != nil && !monotonic {
			t.row.addUnseen(size)
		}
	}
	w.addNote("The wall clock was stepped by %v after %v, which may have moved the program's deadlines.",
		result.Nanos(size), result.Nanos(w.now-w.begin))
}
