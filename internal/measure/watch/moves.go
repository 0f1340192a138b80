package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file follows a [mainWait] that moves from one site (instruction pointer and stack pointer) to another. The stack pointer
// changes when a just-in-time compiler or an interpreter replaces a caller. The instruction pointer changes when a process starts its
// first thread, since glibc's wrappers have one system call instruction for single-threaded processes and another for multi-threaded
// ones.

const (
	// movedAfter is how many waits in a row show that the main wait is now at another site.
	movedAfter = 8
	// maxCallSize is the distance below which two instructions count as part of one function of the C library, in bytes.
	maxCallSize = 256
)

// resembles reports whether wt seems to be the same library call as the main wait, at any stack depth.
func (m *mainWait) resembles(wt *wait) bool {
	sameFunction := wt.site.IP == m.site.IP || (isNear(wt.site, m.site) && wt.object.mayBe(m.objects.usual))
	return m.found && sameFunction && wt.hasTimeout == m.hasTimeout
}

func isNear(a, b trace.Site) bool { return max(a.IP, b.IP)-min(a.IP, b.IP) < maxCallSize }

// hasMoved reports whether at least count pending waits are really the main wait at another site. Such waits resemble the main wait,
// and come at about its rate.
func (m *mainWait) hasMoved(count int64) bool {
	var moved siteStats
	for i := range m.pending {
		if m.resembles(&m.pending[i]) {
			moved.add(&m.pending[i])
			moved.site = m.pending[i].site
		}
	}
	if moved.waits < count {
		return false
	}
	interval := (moved.lastResume - m.lastResume) / moved.waits
	// The cycle that started the process's first thread may have been long, so leave that cycle out of the rate.
	if moved.waits >= minWaits && isOtherInstruction(m.site, moved.site) {
		interval = moved.interval()
	}
	if m.hasTimeout { // a loop with a timeout has a steady rate, so a different rate points to a retry loop
		return distance(interval, m.interval()) < m.interval()/8
	}
	return interval < 2*m.interval() && m.interval() < 2*interval
}

// followMove makes the sites of t's pending waits that resemble the main wait count as the main wait, and replays those waits.
func (w *Watcher) followMove(t *thread) {
	m := &t.main
	for i := range m.pending {
		wt := &m.pending[i]
		if m.resembles(wt) && !m.isAt(wt.site) {
			m.movedTo = append(m.movedTo, wt.site)
		}
	}
	m.movedTo = m.movedTo[max(len(m.movedTo)-maxSites, 0):]
	m.others = m.others[:0]
	w.replayPending(t)
}

// checkReturn checks whether the main wait wt brings t back to its original site after many waits elsewhere. Those waits may then
// have been retries and not a move, so t's row cannot pass. A thread with a grid is exempt, since a stall would show as missed
// deadlines.
func (w *Watcher) checkReturn(t *thread, wt *wait) {
	m := &t.main
	if wt.site != m.site {
		m.waitsAway++
		return
	}
	if m.waitsAway >= movedAfter && t.row != nil && !t.cycles.hasGrid() {
		const text = "waited elsewhere for %v at its usual rate, and came back, so it may have stalled in retries"
		t.row.cannotAccount(text, result.Nanos(wt.enteredAt-m.leftAt))
	}
	m.waitsAway = 0
	m.leftAt = wt.resumedAt
}

// adoptEarlierWaits finds the pending waits that were the main wait before it moved to main.site, and sets their site to main.site.
// If they could equally have been the thread's start-up, it leaves them unchanged. If they are then minWaits or more, it returns the
// length of the longest cycle that goes uncounted. In all other cases it returns 0.
func (m *mainWait) adoptEarlierWaits(main *siteStats) (longestUncounted int64) {
	waits := m.earlierWaits(main)
	count := len(waits) - 1
	if count < 1 {
		return 0
	}
	last, next := waits[count-1], waits[count]
	if !continuesGrid(last, next, main) && !isOtherInstruction(last.site, next.site) {
		if count < minWaits {
			return 0
		}
		var longest int64
		for i := range count - 1 {
			longest = max(longest, waits[i+1].enteredAt-waits[i].due)
		}
		const startRatio = 4 // start-up usually ends with work that takes much longer than a cycle
		if next.enteredAt-last.due > startRatio*longest {
			return next.enteredAt - last.due
		}
	}
	for _, wt := range waits {
		wt.site = main.site
	}
	return 0
}

// earlierWaits returns the pending waits that are the same call as main, at sites that the thread did not use again after its first
// wait at main.site. The list begins with the first of them that passes waitsForTheSame, and ends with that first wait at main.site.
func (m *mainWait) earlierWaits(main *siteStats) (waits []*wait) {
	first := slices.IndexFunc(m.pending, func(wt wait) bool { return wt.site == main.site })
	if first < 0 {
		return nil
	}
	model := &m.pending[first]
	for i := range m.pending[:first] {
		wt := &m.pending[i]
		sameCall := isNear(wt.site, main.site) && wt.hasTimeout == model.hasTimeout && wt.absolute == model.absolute
		left := !slices.ContainsFunc(m.others, func(s siteStats) bool { return s.site == wt.site && s.lastResume > main.firstResume })
		if sameCall && left && wt.object.mayBe(model.object) && (len(waits) > 0 || waitsForTheSame(wt, model, main)) {
			waits = append(waits, wt)
		}
	}
	return append(waits, model)
}

// waitsForTheSame reports whether wt waits for the same thing as model, a wait at main.site. If a timer ended wt, that means a
// deadline on the same grid or a sleep of similar length. Otherwise it means the same object.
func waitsForTheSame(wt, model *wait, main *siteStats) bool {
	if !wt.byTimer() {
		return wt.object != 0 && wt.object == model.object
	}
	usual := main.slept / main.waits
	return continuesGrid(wt, model, main) || distance(wt.due-wt.enteredAt, usual) < usual/3
}

// continuesGrid reports whether the deadlines of wt and of later both lie on the grid of main.
func continuesGrid(wt, later *wait, main *siteStats) bool {
	return wt.absolute && main.onGrid() && wholePeriods(later.due-wt.due, main.lastStep) > 0
}

// isOtherInstruction reports whether the nearby sites a and b look like one glibc call from one caller: a before the process started
// its first thread, and b after.
func isOtherInstruction(a, b trace.Site) bool {
	const maxFrame = 48 // the extra stack that the call uses in a multi-threaded process, in bytes
	return a.IP != b.IP && a.SP-b.SP <= maxFrame
}
