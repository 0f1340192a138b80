package record

import (
	"fmt"
	"math"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/ticker"
)

// This file counts what a group's tasks still owe. All of it is for the holder of the figures.

// Statement implements [Source]. A task that was never called is unfinished, since nothing shows whether it had deadlines.
func (g *Group) Statement(final bool) Statement {
	s := Statement{Figures: g.figures}
	if g.called.Load() {
		s = g.draft().statement(g.name)
	}
	s.addGroupNotes(g.name, final, g.cohort.Load().uncalled.Load(), g.reused.Load())
	changed := g.changed.Load()
	if changed != nil {
		s.Faults = append(s.Faults, changed.faults(g.name)...)
	}
	return s
}

// addGroupNotes tells of a group's wrappers that were never called, and whether any served two tasks.
func (s *Statement) addGroupNotes(name string, final bool, uncalled int64, shared bool) {
	if final && uncalled > 0 {
		const text = "%s of the tasks of %s were never called, so any deadlines of theirs are in no figure. Recorder.Retire forgets them."
		s.Notes = append(s.Notes, fmt.Sprintf(text, units.Grouped(uncalled), name))
		s.Uncalled = uncalled
	}
	if shared {
		s.Faults = append(s.Faults, "Tasks of "+name+" shared a wrapper, so a stall could go unseen. Call Group.Wrap once for each task.")
	}
}

// settledDraft returns a draft that reaches as far as the debts of the tasks that are gone.
func (g *Group) settledDraft() draft {
	d := g.newDraft(g.lanes.worst)
	d.length = g.settledLength
	return d
}

// draft counts what each task still owes.
func (g *Group) draft() *draft {
	g.sweepAll()
	d := g.settledDraft()
	if g.figures.Stats.Cycles > 0 {
		d.reach(g.lanes.end)
	}
	for l := g.lanes.first; l != nil; l = l.next.Load() {
		m := l.underWay()
		if m != nil {
			d.addCall(g.sample(l, g.clockOf(m.loopHandle()), m.rate()), d.memberStalled(m.rate(), m.overdue()))
		}
	}
	for m := range g.members.all {
		g.addMember(&d, m)
	}
	return &d
}

// memberStalled also goes by the task's own period, so that the long waits of a slow task cannot excuse the misses of a fast one.
func (d *draft) memberStalled(rate ticker.Rate, overdue int64) bool {
	return overdue > 0 && (d.stalled(overdue) || overdue > int64(rate.Offset(1))+d.grace)
}

// addMember counts the unserved deadlines of one of a group's tasks, if it is stalled.
func (d *draft) addMember(lastDue int64, rate ticker.Rate, overdue int64) {
	if d.memberStalled(rate, overdue) {
		d.addUnserved(lastDue, rate, overdue)
	}
}

func (g *Group) addMember(d *draft, m *member) {
	g.keepSharedRate(m.rate())
	d.addMember(m.due.Load(), m.rate(), m.overdue())
}

// sweep checks up to so many tasks, and lets go of those that have ended. What they owe goes into the figures for good.
func (g *Group) sweep(steps int) {
	g.members.sweep(steps, func(m *member) {
		if m.overdue() > 0 {
			g.catchUp() // it is judged by the calls so far
		}
		d := g.settledDraft()
		d.borrowed = false
		g.addMember(&d, m)
		g.settledLength = d.length
	})
}

func (g *Group) sweepAll() {
	g.members.swept = nil
	g.sweep(math.MaxInt)
}

// LongWait implements [Source], for the task that has waited longest.
func (g *Group) LongWait() (longest int64) {
	if !g.called.Load() {
		return 0
	}
	g.sweepAll()
	for m := range g.members.all {
		longest = max(longest, overPeriod(m.overdue(), m.rate()))
	}
	return longest
}
