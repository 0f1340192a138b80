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
	// sameCall is how near two instructions must be to belong to one call of the C library, in bytes.
	sameCall = 256
)

// resembles reports whether wt is the same call as the main wait.
func (m *mainWait) resembles(wt *wait) bool {
	sameFunction := wt.site.IP == m.site.IP || (isNear(wt.site, m.site) && wt.object.mayBe(m.objects.usual))
	return m.found && sameFunction && wt.hasTimeout == m.hasTimeout
}

func isNear(a, b trace.Site) bool { return max(a.IP, b.IP)-min(a.IP, b.IP) < sameCall }

// hasMoved reports whether at least count pending waits are really the main wait at another site. Such waits resemble the main wait,
// and come at about its rate.
func (m *mainWait) hasMoved(count int64) bool {
	var moved siteStats
	for i := range m.pending {
		if m.resembles(&m.pending[i]) {
			moved.add(&m.pending[i])
		}
	}
	if moved.waits < count {
		return false
	}
	// The cycle in which the wait moved may have been long, so it counts only if there are too few others.
	interval := moved.interval()
	if moved.waits < minWaits {
		interval = (moved.last - m.last) / moved.waits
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
func (w *Watcher) checkReturn(t *thread, wt *wait) {
	m := &t.main
	if wt.site != m.site {
		m.waitsAway++
		return
	}
	if m.waitsAway >= movedAfter && t.row != nil {
		const text = "waited elsewhere for %v at its usual rate, and came back, so it may have stalled in retries"
		t.row.cannotAccount(text, result.Nanos(wt.entered-m.leftAt))
	}
	m.waitsAway = 0
	m.leftAt = wt.start
}

// adoptEarlierSites gives the site of main to the pending waits that were the main wait before it moved there.
func (m *mainWait) adoptEarlierSites(main *siteStats) {
	first := slices.IndexFunc(m.pending, func(wt wait) bool { return wt.site == main.site })
	if first < 0 {
		return
	}
	for _, other := range m.others {
		if other.last >= main.first || !wasMainWait(m.pending[:first+1], other.site, main) {
			continue
		}
		for i := range m.pending[:first] {
			if m.pending[i].site == other.site {
				m.pending[i].site = main.site
			}
		}
	}
}

// wasMainWait reports whether the waits at site are the same call as main, and half of them come at its rate.
// waits end with the first one of main.
func wasMainWait(waits []wait, site trace.Site, main *siteStats) bool {
	next := &waits[len(waits)-1]
	var all, alike int
	for i := len(waits) - 2; i >= 0; i-- {
		wt := &waits[i]
		if wt.site != site {
			continue
		}
		if !isNear(site, main.site) || wt.hasTimeout != next.hasTimeout || wt.absolute != next.absolute || !wt.object.mayBe(next.object) {
			return false
		}
		onGrid := wt.absolute && main.onGrid() && wholePeriods(next.due-wt.due, main.lastStep) > 0
		if onGrid || distance(next.start-wt.start, main.interval()) < main.interval()/3 {
			alike++
		}
		all++
		next = wt
	}
	return 2*alike >= all
}
