package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/sample"
)

// This file counts a thread's cycles. Each is counted when it has ended.

// cycles holds what a thread's next cycle is measured against.
type cycles struct {
	current wait // the wait that began the current cycle
	open    bool // the current cycle has not ended

	count      int64
	lastStart  int64 // of the cycle before; 0 if there is none
	lastTimer  wait  // the last wait with an absolute deadline; zero if there is none
	latestDue  int64 // the latest absolute deadline so far
	abandoned  int64 // as in wait, for the last that had one
	schedule   schedule
	beforeGrid int64 // the longest finish of the cycles with a deadline, while no grid was known
	explained  int64 // the end of the thread's last spike, or of its catching up after that
	lastLate   int64 // the latency of the cycle before
	usualWork  int64 // a moving average of the work of its cycles that were not long
}

// interrupt forgets the previous cycle, so that the next cycle is not measured against it.
func (c *cycles) interrupt() {
	c.open = false
	c.lastStart = 0
	c.lastTimer = wait{}
	c.schedule.interrupt()
}

// hasGrid reports whether the thread's timer deadlines lie on a grid (whole periods apart), and begin at least a third of its cycles.
func (c *cycles) hasGrid() bool { return c.schedule.holds() && 3*(c.schedule.steps+1) >= c.count }

// beginCycle opens a cycle of t at the end of the main wait wt.
func (w *Watcher) beginCycle(t *thread, wt *wait) {
	c := &t.cycles
	c.current = *wt
	c.open = true
	t.history.keepFrom = min(wt.entered, wt.due, c.lastStart)
	// A deadline that has been served, or a first one from before the window, is a way to say "do not wait".
	passed := wt.byTimer() && wt.due <= wt.asked
	if passed && (wt.due <= c.latestDue || (wt.due < w.begin && c.latestDue == 0)) {
		c.current.due = wt.start
		c.current.deadline = deadline{}
	}
	if wt.absolute {
		c.latestDue = max(c.latestDue, wt.due)
	}
}

// endCycle counts t's open cycle, if any. at is when t returned to its main wait.
func (w *Watcher) endCycle(t *thread, at int64) {
	if t.cycles.open {
		w.countCycle(t, max(at, t.cycles.current.start))
	}
}

// countCycle adds the cycle under way to its thread's figures. It ended at end, which is sample.None if it never did.
func (w *Watcher) countCycle(t *thread, end int64) {
	c, wt := &t.cycles, &t.cycles.current
	c.open = false
	role := w.roleOf(t)
	if role.excluded || wt.start < w.begin || (wt.due >= w.end && t.row == nil) {
		return
	}
	r := w.rowOf(t)
	e := entry{start: wt.start, wake: min(wt.wake(), wt.start-w.begin), work: sample.None, interval: sample.None}
	e.late = e.wake
	e.oldest = e.wake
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
			e.work = end - wt.start
			e.overran = period > 0 && e.wake+e.work > period
			if period == 0 && wt.absolute {
				c.beforeGrid = max(c.beforeGrid, e.wake+e.work)
			}
		}
		w.collect(t, r, &e)
	} else {
		t.countCutInterval(c.lastStart, w.end)
	}
	c.lastStart = wt.start
	c.abandoned = max(c.abandoned, wt.abandoned)
	if wt.absolute {
		c.lastTimer = *wt
	}
}

// collect adds the cycle under way, which e describes, to the row r.
func (w *Watcher) collect(t *thread, r *row, e *entry) {
	c, wt := &t.cycles, &t.cycles.current
	if c.lastStart != 0 {
		e.interval = wt.start - c.lastStart
	}
	if c.count == 0 {
		w.checkFirstCycle(t)
		w.analysis.TrackProcess(t.pid)
	}
	c.count++
	w.choice.noteCycle(t)
	r.add(e)
	r.observe(t, wt)
	if wt.unseen {
		r.addUnseen(wt.start - wt.due + max(e.work, 0))
	}
	w.rows.anyRealTime = w.rows.anyRealTime || r.realTime
	i, known := slices.BinarySearch(w.usedCPUs, int(wt.cpu))
	if wt.cpu >= 0 && !known {
		w.usedCPUs = slices.Insert(w.usedCPUs, i, int(wt.cpu))
	}
	w.stream.add(Cycle{TID: int(t.tid), CPU: int(wt.cpu), Start: wt.start, Late: e.oldest, Missed: e.missed + e.gridMissed})
	w.findSpikes(t, e)
}

// roleOf returns t's role. If the trace has not shown t's name yet, roleOf reads the name from /proc.
func (w *Watcher) roleOf(t *thread) *role {
	if t.name == "" {
		settings, _ := w.root.Thread(int(t.tid))
		t.name = settings.Name
	}
	return w.choice.roleOf(t)
}
