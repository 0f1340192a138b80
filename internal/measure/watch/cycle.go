package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/sample"
)

// This file counts a thread's cycles. A cycle runs from the end of the thread's [mainWait] until the thread is back in that wait, and
// is counted when it ends.

// cycles holds a thread's current cycle, and what must be remembered of its earlier cycles to measure the next.
type cycles struct {
	current wait // the wait that began the current cycle
	open    bool // the current cycle has not ended

	count        int64 // the number of cycles counted so far
	lastStart    int64 // when the previous cycle began; 0 if there is none
	lastAbsolute wait  // the last wait with an absolute deadline; zero if there is none
	latestDue    int64 // the latest absolute deadline so far; 0 if there is none
	cancelledDue int64 // the latest wait.cancelledDue so far; 0 if there is none
	schedule     schedule
	// maxFinishBeforeGrid is the longest finish (wake-up latency plus work) of the cycles that had an absolute deadline while no
	// grid was known.
	maxFinishBeforeGrid int64
	spikeEnd            int64 // when the thread's last spike ended, or when the thread had caught up after that spike
	lastLate            int64 // the latency of the previous cycle
	usualWork           int64 // a moving average of the work time, over the cycles that were not long (see isLong)
}

// forgetPrevious forgets the previous cycle, so that the next cycle is not measured against it.
func (c *cycles) forgetPrevious() {
	c.open = false
	c.lastStart = 0
	c.lastAbsolute = wait{}
	c.schedule.forgetRecent()
}

// hasGrid reports whether the thread's timer deadlines lie on a grid (whole periods apart), and begin at least a third of its cycles.
func (c *cycles) hasGrid() bool {
	return c.schedule.mostlyOnGrid() && 3*(c.schedule.steps+1) >= c.count
}

// beginCycle opens a cycle of t at the end of the main wait wt.
func (w *Watcher) beginCycle(t *thread, wt *wait) {
	c := &t.cycles
	c.current = *wt
	c.open = true
	t.handoffs.outlived = t.handoffs.ended
	t.history.keepFrom = min(wt.enteredAt, wt.due, c.lastStart)
	// Programs pass a deadline in the past to mean "do not wait". So a past deadline is ignored if it is no later than an earlier
	// deadline, or if it is the thread's first and lies before the window.
	passed := wt.byTimer() && wt.due <= wt.armedAt
	if passed && (wt.due <= c.latestDue || (wt.due < w.begin && c.latestDue == 0)) {
		c.current.due = wt.resumedAt
		c.current.wakeTimer = wakeTimer{}
	}
	if wt.absolute {
		c.latestDue = max(c.latestDue, wt.due)
	}
}

// endCycle counts t's open cycle, if any. at is when t returned to its main wait.
func (w *Watcher) endCycle(t *thread, at int64) {
	if t.cycles.open {
		w.countCycle(t, max(at, t.cycles.current.resumedAt))
	}
}

// countCycle adds t's current cycle to the figures of t's row. end is when the cycle ended, or sample.None if it never did.
func (w *Watcher) countCycle(t *thread, end int64) {
	c, wt := &t.cycles, &t.cycles.current
	c.open = false
	role := w.roleOf(t)
	if role.excluded || wt.resumedAt < w.begin || (wt.due >= w.end && t.row == nil) {
		return
	}
	r := w.rowOf(t)
	e := entry{start: wt.resumedAt, wake: min(wt.wakeLatency(), wt.resumedAt-w.begin), work: sample.None, interval: sample.None}
	e.late = e.wake
	e.oldestLate = e.wake
	period := role.period
	if period > 0 {
		w.measureAgainst(period, t, &e)
	} else {
		e.gridMissed = w.followGrid(t)
		if c.hasGrid() {
			period = c.schedule.period
			t.checkBeforeGrid(period)
		}
	}
	if wt.due < w.end {
		if end != sample.None {
			e.work = end - wt.resumedAt
			e.overran = period > 0 && e.wake+e.work > period
			if period == 0 && wt.absolute {
				c.maxFinishBeforeGrid = max(c.maxFinishBeforeGrid, e.wake+e.work)
			}
		}
		w.collect(t, r, &e)
	} else {
		t.countPartialInterval(c.lastStart, w.end)
	}
	c.lastStart = wt.resumedAt
	c.cancelledDue = max(c.cancelledDue, wt.cancelledDue)
	if wt.absolute {
		c.lastAbsolute = *wt
	}
}

// collect adds t's current cycle, which e describes, to the row r, to the stream and, if it is a spike, to the analysis.
func (w *Watcher) collect(t *thread, r *row, e *entry) {
	c, wt := &t.cycles, &t.cycles.current
	if c.lastStart != 0 {
		e.interval = wt.resumedAt - c.lastStart
	}
	if c.count == 0 {
		w.checkFirstCycle(t)
		w.analysis.TrackProcess(t.pid)
	}
	c.count++
	w.selector.noteCycle(t)
	r.add(e)
	r.observe(t, wt)
	if wt.latencyUnknown {
		r.addUnseen(wt.resumedAt - wt.due + max(e.work, 0))
	}
	w.rows.anyRealTime = w.rows.anyRealTime || r.realTime
	i, known := slices.BinarySearch(w.usedCPUs, int(wt.cpu))
	if wt.cpu >= 0 && !known {
		w.usedCPUs = slices.Insert(w.usedCPUs, i, int(wt.cpu))
	}
	w.stream.add(Cycle{TID: int(t.tid), CPU: int(wt.cpu), Start: wt.resumedAt, Late: e.oldestLate, Missed: e.missed + e.gridMissed})
	w.findSpikes(t, e)
}

// roleOf returns t's role. If the trace has not shown t's name yet, roleOf reads the name from /proc.
func (w *Watcher) roleOf(t *thread) *role {
	if t.name == "" {
		settings, _ := w.root.Thread(int(t.tid))
		t.name = settings.Name
	}
	return w.selector.roleOf(t)
}
