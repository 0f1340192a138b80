package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file finds a thread's main wait, which is where the thread waits between cycles. A site ([trace.Site]) identifies where a
// thread waits. The main wait is the site whose deadlines lie on a grid (whole periods apart), or else the site with the most sleep.
// A wait to write output never outranks a timer's wait, since a slow reader would then set the thread's rate unnoticed.
// Waits are queued until the main wait is known, and are then replayed as if it had been known from the start.

const (
	// minWaits is how many times a thread must wait at a site before that site can be its main wait.
	minWaits = 3
	// minSleep is how long a thread must sleep at a site that is not periodic, in ns, for the site to be chosen before the thread
	// ends.
	minSleep = 100e6
	// maxPending bounds the queued waits. When the queue is full, the main wait is chosen from the waits so far.
	maxPending = 512
	// maxSites bounds both the candidate sites of a thread and the sites to which its main wait has moved.
	maxSites = 32
)

// siteStats sums up a thread's waits at one site.
type siteStats struct {
	site                    trace.Site
	waits                   int64 // the number of waits
	slept, longest          int64 // the total sleep, and the longest single sleep
	firstResume, lastResume int64 // when the thread resumed from the first wait and from the latest
	timed                   bool  // a timer has ended at least one of the waits
	output                  bool  // the waits are for room to write

	// These look for a grid. A step is the time between two successive absolute deadlines. They stop changing once onGrid is true.
	lastDue   int64 // the latest absolute deadline
	lastStep  int64 // the step that led to lastDue
	evenSteps int   // the number of successive steps that were a multiple or a divisor of the step before, or a periodic timer's
}

func (s *siteStats) add(wt *wait) {
	if s.waits == 0 {
		s.firstResume = wt.resumedAt
	}
	s.lastResume = wt.resumedAt
	s.timed = s.timed || wt.byTimer()
	s.waits++
	slept := max(wt.due-wt.enteredAt, 0)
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

// onGrid reports whether the site's deadlines have been found to lie whole periods apart.
func (s *siteStats) onGrid() bool { return s.evenSteps >= 2 }

// repeatedSleep returns the total time slept at the site, without the longest wait, since a single sleep does not show a loop.
func (s *siteStats) repeatedSleep() int64 { return s.slept - s.longest }

// outranks reports whether s is a better candidate for the main wait than other. It is for sites without a grid.
func (s *siteStats) outranks(other *siteStats) bool {
	if (s.output && other.timed) || (other.output && s.timed) {
		return s.timed
	}
	return s.repeatedSleep() > other.repeatedSleep()
}

// interval returns the mean time from one wait to the next.
func (s *siteStats) interval() int64 { return (s.lastResume - s.firstResume) / max(s.waits-1, 1) }

// isPeriodic reports whether the waits have a grid, or come about period apart. period is the stated period, or 0 if there is none.
func (s *siteStats) isPeriodic(period int64) bool {
	return s.onGrid() || (s.waits >= minWaits && distance(s.interval(), period) < period/4)
}

// A mainWait holds the site at which a thread waits between its cycles, and the other candidates for that site.
type mainWait struct {
	siteStats
	found      bool // a site has been chosen
	hasTimeout bool // the latest main wait had a timeout
	objects    objectVotes
	movedTo    []trace.Site // further sites that count as the main wait; see moves.go
	waitsAway  int64        // the number of successive main waits at the sites in movedTo
	leftAt     int64        // when the thread last resumed from the original site

	pending []wait      // the waits at other sites since the latest main wait
	others  []siteStats // the statistics of the other sites; each main wait resets their counts and sleep times
}

// isAt reports whether site is the main wait's original site, or a site to which it has moved.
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

// best returns the best candidate for the main wait among m.others, or nil if none has a grid or minWaits waits.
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

// handleWait handles wt, a completed wait of t. A main wait begins a cycle. Any other wait is queued, and may lead to a new choice of
// the main wait.
func (w *Watcher) handleWait(t *thread, wt *wait) {
	m := &t.main
	if m.isAt(wt.site) {
		w.handleMainWait(t, wt)
		return
	}
	if len(m.pending) == 0 && !t.cycles.open {
		t.history.keepFrom = wt.enteredAt
	}
	m.pending = append(m.pending, *wt)
	s := m.other(wt.site)
	if s.lastResume == 0 && !wt.hasTimeout && wt.object != 0 {
		s.output = w.root.IsOutput(int(t.pid), wt.object.syscallArg())
	}
	s.add(wt)
	if !m.found && s.waits == 2 && (s.timed || t.isRealTime() || w.roleOf(t).named) {
		w.analysis.TrackProcess(t.pid) // read its open files now, since the first cycles are counted only later
	}
	full := len(m.pending) >= maxPending
	switch {
	case m.resembles(wt) && (s.waits < movedAfter || s.waits%movedAfter == 0) && m.hasMoved(movedAfter):
		w.followMove(t)
	case s.waits <= minWaits && !full: // too early: the thread may not yet have waited as often at the cycle's other sites
	case s.isPeriodic(w.selector.roleOf(t).period) || s.repeatedSleep() >= minSleep || full:
		w.chooseMainWait(t)
	}
	if len(m.pending) >= maxPending {
		m.pending = slices.Delete(m.pending, 0, maxPending/2)
	}
}

// handleMainWait handles wt, a completed main wait of t, and begins a cycle.
func (w *Watcher) handleMainWait(t *thread, wt *wait) {
	m := &t.main
	w.checkReturn(t, wt)
	t.checkObject(wt)
	m.add(wt)
	m.hasTimeout = wt.hasTimeout
	if len(m.pending) > 0 { // the queued waits were part of the previous cycle's work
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
	period := w.selector.roleOf(t).period
	var longestUncounted int64
	if m.found {
		outranks := best.isPeriodic(period) || best.outranks(&m.siteStats)
		if m.onGrid() || (m.isPeriodic(period) && !best.onGrid()) || !outranks {
			return
		}
		if !m.isPeriodic(period) {
			w.dropCycles(t, best.isPeriodic(period))
		}
	} else {
		longestUncounted = m.adoptEarlierWaits(best)
	}
	m.siteStats = siteStats{site: best.site, evenSteps: best.evenSteps, output: best.output}
	m.found = true
	m.movedTo = nil
	m.waitsAway = 0
	m.objects = objectVotes{}
	m.others = m.others[:0]
	w.replayPending(t)
	if longestUncounted > 0 && t.row != nil {
		w.noteUncertainStartUp(t, longestUncounted, m.firstResume)
	}
}

// noteUncertainStartUp notes that what t did before the time until is treated as start-up. It may have been t's loop after all, so
// t's row gets a cycle of unknown lateness, with the bound longest.
func (w *Watcher) noteUncertainStartUp(t *thread, longest, until int64) {
	t.row.addUnseen(longest)
	const text = "%s waited elsewhere for the first %v. That is taken for its start, and is in no figure."
	w.addNote(text, t.name, result.Nanos(max(until-w.begin, 0)))
}

// dropCycles discards t's cycles after t has left its main wait for good. Either those cycles were t's start-up, or t now hangs in a
// retry loop. periodic says that the new main wait is periodic, which points to start-up.
func (w *Watcher) dropCycles(t *thread, periodic bool) {
	t.cycles = cycles{}
	if t.row == nil {
		return
	}
	longest := t.row.flush().Stats.Finish.Extent.Max
	if t.row.thread == t {
		w.clearRow(t.row)
	}
	at := result.Nanos(max(t.main.lastResume-w.begin, 0))
	switch {
	case t.main.repeatedSleep() < minSleep:
	case periodic:
		w.noteUncertainStartUp(t, longest, t.main.lastResume)
	default:
		t.row.cannotAccount("left its main wait for another after %v, so it may have hung; if that was its start, give --period", at)
	}
}

// replayPending handles t's queued waits again, after the main wait was chosen or has moved. It drops the waits before the first main
// wait, which were t's start-up.
func (w *Watcher) replayPending(t *thread) {
	m := &t.main
	waits := m.pending
	m.pending = nil
	for i := range waits {
		wt := &waits[i]
		switch {
		case m.isAt(wt.site):
			w.endCycle(t, wt.enteredAt)
			w.handleMainWait(t, wt)
		case m.waits > 0:
			w.handleWait(t, wt)
		}
	}
}

// finishMainWait makes the decisions about t's main wait that are still open, when t exits or the watch ends. If t is in its main
// wait, it also ends t's last cycle.
func (w *Watcher) finishMainWait(t *thread) {
	if !t.main.found {
		w.chooseMainWait(t)
	}
	if t.main.hasMoved(1) {
		w.followMove(t)
	}
	if t.phase != noWait && t.main.isAt(t.wait.site) {
		w.endCycle(t, t.wait.enteredAt)
	}
}
