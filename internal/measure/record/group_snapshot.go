package record

import (
	"fmt"
	"math"

	"github.com/takt/takt/internal/units"
	"github.com/takt/takt/ticker"
)

// This file counts the unserved deadlines of a group's tasks. The caller of each function must have set recording.busy.

// Snapshot implements [Source]. A task that was never called counts as unfinished, since nothing shows whether it had deadlines.
func (g *Group) Snapshot(final bool) Snapshot {
	s := Snapshot{Figures: g.figures}
	if g.called.Load() {
		s = g.buildSnapshot().snapshot(g.name)
	}
	s.addGroupNotes(g.name, final, g.generation.Load().uncalled.Load(), g.reused.Load())
	changed := g.changed.Load()
	if changed != nil {
		s.Faults = append(s.Faults, changed.faults(g.name)...)
	}
	return s
}

// addGroupNotes adds a note if the snapshot is final and uncalled, the number of wrappers never called, is positive. It adds a
// fault if reused is set, which means that one wrapper was used for two tasks.
func (s *Snapshot) addGroupNotes(name string, final bool, uncalled int64, reused bool) {
	if final && uncalled > 0 {
		const text = "%s of the tasks of %s were never called, so any deadlines of theirs are in no figure. Recorder.Retire forgets them."
		s.Notes = append(s.Notes, fmt.Sprintf(text, units.Grouped(uncalled), name))
		s.Uncalled = uncalled
	}
	if reused {
		s.Faults = append(s.Faults, "Tasks of "+name+" shared a wrapper, so a stall could go unseen. Call Group.Wrap once for each task.")
	}
}

// builderAfterEnded returns a builder whose window covers the unserved deadlines of the tasks that have ended.
func (g *Group) builderAfterEnded() snapshotBuilder {
	b := g.newSnapshotBuilder(g.slots.worst)
	b.length = g.endedLength
	return b
}

// buildSnapshot returns a builder that has counted each task's unserved deadlines.
func (g *Group) buildSnapshot() *snapshotBuilder {
	g.sweepAll()
	b := g.builderAfterEnded()
	if g.figures.Stats.Cycles > 0 {
		b.extendTo(g.slots.end)
	}
	for l := g.slots.first; l != nil; l = l.next.Load() {
		m := l.underWay()
		if m != nil {
			b.addCall(g.sample(l, g.clockOf(m.loopHandle()), m.rate()), b.memberStalled(m.rate(), m.overdue()))
		}
	}
	for m := range g.members.all {
		g.addMember(&b, m)
	}
	return &b
}

// memberStalled reports whether a group's task is stalled, given its rate and how long its oldest unserved deadline is overdue.
// Unlike stalled, it also compares overdue with the task's period, so that the long waits of a slow task cannot hide a fast task's
// stall.
func (b *snapshotBuilder) memberStalled(rate ticker.Rate, overdue int64) bool {
	return overdue > 0 && (b.stalled(overdue) || overdue > int64(rate.Offset(1))+b.grace)
}

// addMember counts the unserved deadlines of one of a group's tasks, if that task is stalled. The parameters are those of
// addUnserved.
func (b *snapshotBuilder) addMember(lastDue int64, rate ticker.Rate, overdue int64) {
	if b.memberStalled(rate, overdue) {
		b.addUnserved(lastDue, rate, overdue)
	}
}

// addMember merges the rate of the task m into the group's rate, and counts m's unserved deadlines in b.
func (g *Group) addMember(b *snapshotBuilder, m *member) {
	g.keepSharedRate(m.rate())
	b.addMember(m.due.Load(), m.rate(), m.overdue())
}

// sweep checks up to steps tasks, and removes those that have ended. Their unserved deadlines go into the figures permanently.
func (g *Group) sweep(steps int) {
	g.members.sweep(steps, func(m *member) {
		if m.overdue() > 0 {
			g.catchUp() // the stall test needs all the calls so far
		}
		b := g.builderAfterEnded()
		b.copyOnWrite = false
		g.addMember(&b, m)
		g.endedLength = b.length
	})
}

func (g *Group) sweepAll() {
	g.members.swept = nil
	g.sweep(math.MaxInt)
}

// LongWait implements [Source]. It returns the longest wait among the group's tasks.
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
