package watch

// This file finds the deadlines that a cycle has missed: those of the kernel's grid, or those of a stated period.

const (
	// The kernel's deadlines agree with a stated period if they are within 1/agreeWithin of it.
	agreeWithin = 50
	// Without such deadlines, a cycle counts as having missed a deadline even if it begins up to 1/missedWithin of a period before the
	// following deadline. This allows for a previous cycle that began late.
	missedWithin = 4
)

// followGrid looks for a grid in the thread's deadlines, and returns how many it is now known to have missed.
func (w *Watcher) followGrid(t *thread) (missed int64) {
	c, wt := &t.cycles, &t.cycles.current
	if wt.unseen && !wt.byTimer() && wt.firedAt != 0 { // its clock was stepped
		c.schedule.interrupt()
	}
	if !wt.absolute {
		return 0
	}
	if wt.period > 0 {
		c.schedule.tell(wt.period)
	}
	c.schedule.add(tick{asked: wt.asked, due: wt.due, woke: wt.start, abandoned: c.abandoned}, func(g gap) {
		if c.hasGrid() {
			missed += w.countMissed(t, g)
		}
	})
	if c.hasGrid() {
		missed += w.countOvertaken(t)
	}
	return missed
}

// checkBeforeGrid checks t's cycles from before its grid was known. A cycle longer than period may have missed deadlines unseen.
func (t *thread) checkBeforeGrid(period int64) {
	if t.cycles.beforeGrid > period && !t.row.missed {
		t.row.addUnseen(period + t.cycles.beforeGrid)
	}
	t.cycles.beforeGrid = 0
}

// countMissed records the deadlines of g that lie in the window, and returns their number. Deadlines up to g.woke count as late until
// g.woke, and later deadlines count as late until g.asked.
func (w *Watcher) countMissed(t *thread, g gap) (count int64) {
	add := func(part gap, until int64) {
		if part.count > 0 {
			t.row.missed = true
			t.row.flush().Stats.AddMissed(part.first, part.last(), part.count, until)
			count += part.count
		}
	}
	g, _ = g.split(w.end - 1)
	stalled, overrun := g.split(g.woke)
	add(stalled, g.woke)
	add(overrun, g.asked)
	return count
}

// countOvertaken counts t's previous cycle as missed, and returns 1, if that cycle began after the current cycle's deadline.
func (w *Watcher) countOvertaken(t *thread) (missed int64) {
	last, wt := &t.cycles.lastTimer, &t.cycles.current
	if !last.absolute || last.unseen || wt.due > last.start || last.due >= w.end {
		return 0
	}
	t.row.missed = true
	t.row.markMissed()
	return 1
}

// measureAgainst sets e's latency and missed deadlines from the stated period. It uses the kernel's deadlines if they agree with period.
// Otherwise the cycle was due one period after the previous cycle started.
func (w *Watcher) measureAgainst(period int64, t *thread, e *entry) {
	c, wt := &t.cycles, &t.cycles.current
	t.row.stated = t.role.rate
	if wt.absolute && c.lastTimer.absolute {
		step := wt.due - c.lastTimer.due
		periods := (step + period/2) / period
		if periods > 0 && distance(step, periods*period) <= periods*period/agreeWithin && distance(step, periods*period) < period/missedWithin {
			e.missed = periods - 1
			e.oldest = e.wake + step - step/periods
			e.gridMissed = w.countOvertaken(t)
			w.countAfterWindow(t, e, step/periods)
			return
		}
	}
	late := e.wake
	if c.lastStart != 0 {
		late = max(wt.start-(c.lastStart+period), 0)
	}
	e.missed = (late + period/missedWithin) / period
	e.oldest = max(late, e.wake)
	e.late = e.oldest
	if e.missed > 0 {
		e.late = max(late-e.missed*period, 0)
		c.lastTimer = wait{} // or the next of the kernel's deadlines would count them again
	}
	w.countAfterWindow(t, e, period)
}

// countAfterWindow takes a cycle that fell due after the window, and so is in no figure. It counts the
// deadlines of the window that the cycle was late for, which are period apart.
func (w *Watcher) countAfterWindow(t *thread, e *entry, period int64) {
	wt := &t.cycles.current
	g, _ := gap{first: wt.start - e.oldest, period: period, count: e.missed}.split(w.end - 1)
	if wt.due >= w.end && g.count > 0 {
		t.row.flush().Stats.AddMissed(g.first, g.last(), g.count, wt.start)
	}
}
