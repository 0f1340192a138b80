package watch

// This file finds the deadlines that a thread has missed. They lie either on the grid of the thread's timers (see [schedule]), or at
// the period that the user stated.

const (
	// A thread's timer deadlines agree with a stated period if their spacing is within 1/agreeDivisor of a multiple of the period.
	agreeDivisor = 50
	// Without such deadlines, a cycle counts as having missed a deadline even if it begins up to 1/missedDivisor of a period before
	// the following deadline. This allows for a previous cycle that began late.
	missedDivisor = 4
)

// followGrid adds the deadline of t's current cycle to t's schedule. It counts the missed deadlines that this reveals, and returns
// their number.
func (w *Watcher) followGrid(t *thread) (missed int64) {
	c, wt := &t.cycles, &t.cycles.current
	if wt.latencyUnknown && !wt.byTimer() && wt.firedAt != 0 { // the timer's clock was stepped
		c.schedule.forgetRecent()
	}
	if !wt.absolute {
		return 0
	}
	if wt.period > 0 {
		c.schedule.setTimerPeriod(wt.period)
	}
	c.schedule.add(tick{armedAt: wt.armedAt, due: wt.due, resumedAt: wt.resumedAt, cancelledDue: c.cancelledDue}, func(g gap) {
		if c.hasGrid() {
			missed += w.countMissed(t, g)
		}
	})
	if c.hasGrid() {
		missed += w.countOvertaken(t)
	}
	return missed
}

// checkBeforeGrid checks t's cycles from before its grid was known. A cycle longer than period may have missed deadlines that were
// not counted, so it is recorded as a cycle of unknown lateness.
func (t *thread) checkBeforeGrid(period int64) {
	if t.cycles.maxFinishBeforeGrid > period && !t.row.missed {
		t.row.addUnseen(period + t.cycles.maxFinishBeforeGrid)
	}
	t.cycles.maxFinishBeforeGrid = 0
}

// countMissed records the deadlines of g that lie in the window, and returns their number. Deadlines up to g.resumedAt count as late
// until g.resumedAt, and later deadlines count as late until g.armedAt.
func (w *Watcher) countMissed(t *thread, g gap) (count int64) {
	add := func(part gap, until int64) {
		if part.count > 0 {
			t.row.missed = true
			t.row.flush().Stats.AddMissed(part.first, part.last(), part.count, until)
			count += part.count
		}
	}
	g, _ = g.split(w.end - 1)
	stalled, overrun := g.split(g.resumedAt)
	add(stalled, g.resumedAt)
	add(overrun, g.armedAt)
	return count
}

// countOvertaken counts t's previous cycle as missed, and returns 1, if that cycle began after the current cycle's deadline.
func (w *Watcher) countOvertaken(t *thread) (missed int64) {
	last, wt := &t.cycles.lastAbsolute, &t.cycles.current
	if !last.absolute || last.latencyUnknown || wt.due > last.resumedAt || last.due >= w.end {
		return 0
	}
	t.row.missed = true
	t.row.markMissed()
	return 1
}

// measureAgainst sets e's latency and missed deadlines from the stated period. It uses t's timer deadlines if they agree with period.
// Otherwise the cycle was due one period after the previous cycle started.
func (w *Watcher) measureAgainst(period int64, t *thread, e *entry) {
	c, wt := &t.cycles, &t.cycles.current
	t.row.stated = t.role.rate
	if wt.absolute && c.lastAbsolute.absolute {
		step := wt.due - c.lastAbsolute.due
		periods := (step + period/2) / period
		if periods > 0 && distance(step, periods*period) <= periods*period/agreeDivisor &&
			distance(step, periods*period) < period/missedDivisor {
			e.missed = periods - 1
			e.oldestLate = e.wake + step - step/periods
			e.gridMissed = w.countOvertaken(t)
			w.countAfterWindow(t, e, step/periods)
			return
		}
	}
	late := e.wake
	if c.lastStart != 0 {
		late = max(wt.resumedAt-(c.lastStart+period), 0)
	}
	e.missed = (late + period/missedDivisor) / period
	e.oldestLate = max(late, e.wake)
	e.late = e.oldestLate
	if e.missed > 0 {
		e.late = max(late-e.missed*period, 0)
		c.lastAbsolute = wait{} // otherwise the next timer deadline would count the same misses again
	}
	w.countAfterWindow(t, e, period)
}

// countAfterWindow handles t's current cycle, which e describes, if it fell due after the window. Such a cycle is in no figure, but
// the deadlines that it missed inside the window are counted. They are period apart.
func (w *Watcher) countAfterWindow(t *thread, e *entry, period int64) {
	wt := &t.cycles.current
	g, _ := gap{first: wt.resumedAt - e.oldestLate, period: period, count: e.missed}.split(w.end - 1)
	if wt.due >= w.end && g.count > 0 {
		t.row.flush().Stats.AddMissed(g.first, g.last(), g.count, wt.resumedAt)
	}
}
