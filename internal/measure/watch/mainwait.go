package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file finds a thread's main wait: the site whose deadlines lie on a grid, or else the one at which it sleeps the longest.
// A wait for output is the exception: it never takes a timer's place, since a slow reader would then set the pace unnoticed.
// Waits are held back until it is known, and are then counted as if it had been known all along.

const (
	// minWaits is how often a thread must wait at a site, for that to be its main wait.
	minWaits = 3
	// minSleep is how long it must sleep there, in ns, for the choice to be made before the thread ends.
	minSleep = 100e6
	// maxPending bounds the waits that are held back. When there are more, the choice is made on these.
	maxPending = 512
	// maxSites bounds the sites that are compared, and those that a main wait can have.
	maxSites = 32
)

// siteStats sums up a thread's waits at one site.
type siteStats struct {
	site           trace.Site
	waits          int64
	slept, longest int64
	first, last    int64 // when the thread came out of those waits
	timed          bool  // a timer has ended one
	output         bool  // they wait for room to write

	lastDue, lastStep int64 // of its deadlines
	evenSteps         int   // those in a row that fit the step before
}

func (s *siteStats) add(wt *wait) {
	if s.waits == 0 {
		s.first = wt.start
	}
	s.last = wt.start
	s.timed = s.timed || wt.byTimer()
	s.waits++
	slept := max(wt.due-wt.entered, 0)
	s.slept += slept
	s.longest = max(s.longest, slept)
	if !wt.absolute || s.onGrid() || wt.due <= s.lastDue {
		return
	}
	step := wt.due - s.lastDue
	short, long := min(step, s.lastStep), max(step, s.lastStep)
	s.evenSteps++
	if wt.period == 0 && (short < minPeriod || wholePeriods(long, short) == 0) {
		s.evenSteps = 0
	}
	s.lastDue = wt.due
	s.lastStep = step
}

func (s *siteStats) onGrid() bool { return s.evenSteps >= 2 }

// sleep returns the total time slept at the site, without the longest wait, since a single sleep does not show a loop.
func (s *siteStats) sleep() int64 { return s.slept - s.longest }

// outranks reports whether s is more like a main wait than other, where neither has a grid.
func (s *siteStats) outranks(other *siteStats) bool {
	if (s.output && other.timed) || (other.output && s.timed) {
		return s.timed
	}
	return s.sleep() > other.sleep()
}

// interval returns the mean time from one wait to the next.
func (s *siteStats) interval() int64 { return (s.last - s.first) / max(s.waits-1, 1) }

// keepsTime reports whether the waits have a grid, or come at about the stated period, which may be 0.
func (s *siteStats) keepsTime(period int64) bool {
	return s.onGrid() || (s.waits >= minWaits && distance(s.interval(), period) < period/4)
}

// A mainWait is where a thread waits between its cycles.
type mainWait struct {
	siteStats
	found      bool
	hasTimeout bool // its last wait had one
	objects    objectVotes
	movedTo    []trace.Site // its further sites
	// waitsAway counts the main waits in a row at those, and leftAt is when the thread was last at the first site.
	waitsAway, leftAt int64

	pending []wait      // the waits since the last main one
	others  []siteStats // of the other sites, since then too
}

func (m *mainWait) isAt(site trace.Site) bool {
	return m.found && (site == m.site || slices.Contains(m.movedTo, site))
}

// other returns the statistics of site, which is not the main wait. If the table is full, site replaces the entry with the least sleep.
func (m *mainWait) other(site trace.Site) *siteStats {
	least := 0
	for i := range m.others {
		if m.others[i].site == site {
			return &m.others[i]
		}
		if m.others[i].slept < m.others[least].slept {
			least = i
		}
	}
	if len(m.others) < maxSites {
		least = len(m.others)
		m.others = append(m.others, siteStats{})
	}
	m.others[least] = siteStats{site: site}
	return &m.others[least]
}

// best returns the other site that is the most like a main wait, or nil if the thread has come back to none.
func (m *mainWait) best() (best *siteStats) {
	for i := range m.others {
		s := &m.others[i]
		switch {
		case s.onGrid():
			return s
		case s.waits >= minWaits && (best == nil || s.outranks(best)):
			best = s
		}
	}
	return best
}

// takeWait takes each of a thread's waits, once it is complete.
func (w *Watcher) takeWait(t *thread, wt *wait) {
	m := &t.main
	if m.isAt(wt.site) {
		w.takeMainWait(t, wt)
		return
	}
	if len(m.pending) == 0 && !t.cycles.open {
		t.history.keepFrom = wt.entered
	}
	m.pending = append(m.pending, *wt)
	s := m.other(wt.site)
	if s.last == 0 && !wt.hasTimeout && wt.object != 0 {
		s.output = w.root.IsOutput(int(t.pid), wt.object.operand())
	}
	s.add(wt)
	if !m.found && s.waits == 2 && (s.timed || t.isRealTime() || w.roleOf(t).named) {
		w.analysis.TrackProcess(t.pid) // its first cycles are counted only later, and their files must be known by then
	}
	full := len(m.pending) >= maxPending
	switch {
	case m.resembles(wt) && (s.waits < movedAfter || s.waits%movedAfter == 0) && m.hasMoved(movedAfter):
		w.followMove(t)
	case s.waits <= minWaits && !full: // the other sites of a cycle may not have had their turn yet
	case s.keepsTime(w.choice.roleOf(t).period) || s.sleep() >= minSleep || full:
		w.chooseMainWait(t)
	}
	if len(m.pending) >= maxPending {
		m.pending = slices.Delete(m.pending, 0, maxPending/2)
	}
}

func (w *Watcher) takeMainWait(t *thread, wt *wait) {
	m := &t.main
	w.checkReturn(t, wt)
	t.checkObject(wt)
	m.add(wt)
	m.hasTimeout = wt.hasTimeout
	if len(m.pending) > 0 { // they were part of a cycle
		m.pending = m.pending[:0]
		for i := range m.others {
			s := &m.others[i]
			s.waits, s.slept, s.longest = 0, 0, 0
		}
	}
	w.beginCycle(t, wt)
}

// chooseMainWait makes the best other site t's main wait, if t has no main wait yet or that site outranks the current main wait.
func (w *Watcher) chooseMainWait(t *thread) {
	m := &t.main
	best := m.best()
	if best == nil {
		return
	}
	period := w.choice.roleOf(t).period
	var unseen int64
	if m.found {
		outranks := best.keepsTime(period) || best.outranks(&m.siteStats)
		if m.onGrid() || (m.keepsTime(period) && !best.onGrid()) || !outranks {
			return
		}
		if !m.keepsTime(period) {
			w.dropCycles(t, best.keepsTime(period))
		}
	} else {
		unseen = m.adoptEarlierWaits(best)
	}
	m.siteStats = siteStats{site: best.site, evenSteps: best.evenSteps, output: best.output}
	m.found = true
	m.movedTo = nil
	m.waitsAway = 0
	m.objects = objectVotes{}
	m.others = m.others[:0]
	w.replayPending(t)
	if unseen > 0 && t.row != nil {
		w.doubtStart(t, unseen, m.first)
	}
}

// doubtStart takes what t did until the time until for its start. That may have been its loop all the same, with a cycle of longest.
func (w *Watcher) doubtStart(t *thread, longest, until int64) {
	t.row.addUnseen(longest)
	const text = "%s waited elsewhere for the first %v. That is taken for its start, and is in no figure."
	w.addNote(text, t.name, result.Nanos(max(until-w.begin, 0)))
}

// dropCycles discards t's cycles after t has left its main wait for good. Either those cycles were t's start-up, or t now hangs in a retry
// loop. keepsTime says that the new main wait is periodic, which points to start-up.
func (w *Watcher) dropCycles(t *thread, keepsTime bool) {
	t.cycles = cycles{}
	if t.row == nil {
		return
	}
	longest := t.row.flush().Stats.Finish.Extent.Max
	if t.row.thread == t {
		w.clearRow(t.row)
	}
	at := result.Nanos(max(t.main.last-w.begin, 0))
	switch {
	case t.main.sleep() < minSleep:
	case keepsTime:
		w.doubtStart(t, longest, t.main.last)
	default:
		t.row.cannotAccount("left its main wait for another after %v, so it may have hung; if that was its start, give --period", at)
	}
}

// replayPending goes through the waits that were held back. Those before the first main wait were the thread's start.
func (w *Watcher) replayPending(t *thread) {
	m := &t.main
	waits := m.pending
	m.pending = nil
	for i := range waits {
		wt := &waits[i]
		switch {
		case m.isAt(wt.site):
			w.endCycle(t, wt.entered)
			w.takeMainWait(t, wt)
		case m.waits > 0:
			w.takeWait(t, wt)
		}
	}
}

// settleMainWait makes the choice that is still open, for a thread of which no more will be seen.
func (w *Watcher) settleMainWait(t *thread) {
	if !t.main.found {
		w.chooseMainWait(t)
	}
	if t.main.hasMoved(1) {
		w.followMove(t)
	}
	if t.phase != noWait && t.main.isAt(t.wait.site) {
		w.endCycle(t, t.wait.entered)
	}
}
