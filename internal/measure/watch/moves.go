package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// This file follows a main wait from one site to another. Its stack pointer changes when a just-in-time compiler or an interpreter
// replaces a caller. Its instruction changes when a process starts its first thread, since glibc's calls have one for each case.

const (
	// movedAfter is how many waits in a row show that the main wait is now at another site.
	movedAfter = 8
	// maxCallSize is how near two instructions must be to belong to one call of the C library, in bytes.
	maxCallSize = 256
)

// resembles reports whether wt is the same call as the main wait.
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
	interval := (moved.last - m.last) / moved.waits
	if moved.waits >= minWaits && isOtherInstruction(m.site, moved.site) { // the cycle that started a thread may well have been long
		interval = moved.interval()
	}
	if m.hasTimeout { // its rate is steady, and a loop of retries has another
		return distance(interval, m.interval()) < m.interval()/8
	}
	return interval < 2*m.interval() && m.interval() < 2*interval
}

// followMove adds the sites of the pending waits to those of the main wait.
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

// checkReturn takes the main wait wt. If the thread is back at its first site, the main wait may not have moved after all.
// On a grid that does not matter, since a stall would have missed deadlines.
func (w *Watcher) checkReturn(t *thread, wt *wait) {
	m := &t.main
	if wt.site != m.site {
		m.waitsAway++
		return
	}
	if m.waitsAway >= movedAfter && t.row != nil && !t.cycles.hasGrid() {
		const text = "waited elsewhere for %v at its usual rate, and came back, so it may have stalled in retries"
		t.row.cannotAccount(text, result.Nanos(wt.entered-m.leftAt))
	}
	m.waitsAway = 0
	m.leftAt = wt.start
}

// adoptEarlierWaits gives the site of main to the pending waits that were the main wait before it moved there.
// If they may as well have been the thread's start, it leaves them, and returns the longest cycle that they can have begun.
func (m *mainWait) adoptEarlierWaits(main *siteStats) (unseen int64) {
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
			longest = max(longest, waits[i+1].entered-waits[i].due)
		}
		const startRatio = 4 // a start ends with work that is unlike that of a cycle
		if next.entered-last.due > startRatio*longest {
			return next.entered - last.due
		}
	}
	for _, wt := range waits {
		wt.site = main.site
	}
	return 0
}

// earlierWaits returns the pending waits that are the same call as main, at sites that the thread had left for good before it came there.
// They begin with the first that asked for the same as main, and end with main's own first wait.
func (m *mainWait) earlierWaits(main *siteStats) (waits []*wait) {
	first := slices.IndexFunc(m.pending, func(wt wait) bool { return wt.site == main.site })
	if first < 0 {
		return nil
	}
	model := &m.pending[first]
	for i := range m.pending[:first] {
		wt := &m.pending[i]
		sameCall := isNear(wt.site, main.site) && wt.hasTimeout == model.hasTimeout && wt.absolute == model.absolute
		left := !slices.ContainsFunc(m.others, func(s siteStats) bool { return s.site == wt.site && s.last > main.first })
		if sameCall && left && wt.object.mayBe(model.object) && (len(waits) > 0 || asksForTheSame(wt, model, main)) {
			waits = append(waits, wt)
		}
	}
	return append(waits, model)
}

// asksForTheSame reports whether wt waits for the same object as model, a wait of main, or for a like time.
func asksForTheSame(wt, model *wait, main *siteStats) bool {
	if !wt.byTimer() {
		return wt.object != 0 && wt.object == model.object
	}
	usual := main.slept / main.waits
	return continuesGrid(wt, model, main) || distance(wt.due-wt.entered, usual) < usual/3
}

// continuesGrid reports whether the deadlines of wt and of later both lie on the grid of main.
func continuesGrid(wt, later *wait, main *siteStats) bool {
	return wt.absolute && main.onGrid() && wholePeriods(later.due-wt.due, main.lastStep) > 0
}

// isOtherInstruction reports whether two near sites differ as those of one caller do, before and after the first thread of its process.
func isOtherInstruction(a, b trace.Site) bool {
	const maxFrame = 48 // bytes that the call adds to the stack in a process with threads
	return a.IP != b.IP && a.SP-b.SP <= maxFrame
}
