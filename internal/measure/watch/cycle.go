package watch

import (
	"slices"

	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
)

// A cycle is a timed wait that ran to its end.
type cycle struct {
	asked             int64 // when the thread set the deadline
	due, woke         int64
	abandoned, rested int64 // as in thread, at that time
}

func (c cycle) late() int64 { return c.woke - c.due }

// cycle takes a thread that runs, at some time, after its deadline.
func (w *Watcher) cycle(t *thread, expired *wait, at int64) {
	c := cycle{asked: expired.started, due: expired.due, woke: max(at, expired.due), abandoned: t.abandoned, rested: t.rested}
	t.activeAt = at
	// A deadline from before the window, or one that has been served, is a way to say "do not wait".
	stale := c.due < w.begin || c.due <= min(c.asked, t.latest)
	if stale || !w.counts(t) {
		return
	}
	w.endWork(t, at)
	var missed int64
	if c.due < w.end || t.row != nil {
		w.giveRow(t)
		missed = w.follow(t, expired, c)
	}
	if c.due < w.end {
		w.collect(t, expired, c)
		w.stream.add(Cycle{TID: int(t.tid), CPU: t.trail.last().cpu, Start: c.woke, Late: c.late(), Missed: missed})
	}
	t.last = c
}

// follow looks for a grid in a thread's deadlines, and returns how many it is now known to have missed.
func (w *Watcher) follow(t *thread, expired *wait, c cycle) (missed int64) {
	add := func(s *schedule) {
		s.add(c, func(g gap) {
			if t.schedule() == s {
				missed += w.miss(t, g)
			}
		})
	}
	if expired.period > 0 {
		t.exact.tell(expired.period)
	}
	if expired.relative { // which is on no exact grid, and may be part of a cycle's work
		t.rested = max(t.rested, c.due-c.asked)
	} else {
		t.latest = max(t.latest, c.due)
		t.rested = 0
		add(&t.exact)
	}
	if expired.sleep && !t.exact.holds() {
		c.rested = 0
		t.habit.add(c)
		add(&t.loose)
	}
	return missed
}

// counts reports whether a thread is among those chosen.
func (w *Watcher) counts(t *thread) bool {
	if t.name == "" { // it has not left its CPU since the watch began
		task, _ := w.root.Thread(int(t.tid))
		t.name = task.Name
	}
	return w.choice.has(t)
}

// collect adds a cycle to its thread's figures.
func (w *Watcher) collect(t *thread, expired *wait, c cycle) {
	r := t.row
	t.cycles++
	w.choice.note(t)
	t.working = true
	r.enter(entry{due: c.due, late: c.late(), work: sample.None})
	r.observe(t, expired, c)
	w.use(t.trail.last().cpu)

	// A loop that catches up serves the deadlines of one stall in a row. Only the first is a spike.
	catchesUp := c.due <= t.last.woke && c.late() <= t.last.late()
	if catchesUp || !r.analysis.Wants(c.late()) {
		return
	}
	s := cause.Spike{Late: c.late(), Due: c.due, WorkEnd: c.asked, SlackEnd: c.due + expired.slack, TimerTask: expired.relay}
	if expired.overtook {
		s.WorkEnd = c.woke
	}
	w.consider(t, &s)
}

func (w *Watcher) use(cpu int) {
	i, known := slices.BinarySearch(w.used, cpu)
	if cpu >= 0 && !known {
		w.used = slices.Insert(w.used, i, cpu)
	}
}

// consider passes a spike to the analysis.
func (w *Watcher) consider(t *thread, s *cause.Spike) {
	s.At = s.Due - w.begin
	s.Asked = s.Due
	w.legs = t.trail.legs(w.legs[:0], s.Due, s.Due+s.Late)
	t.row.analysis.ConsiderMigrating(s, analysis.MigratingThread{TID: t.id, Priority: t.realTimePriority(), Quota: t.row.quota}, w.legs)
}

// miss counts the deadlines of the window that a thread has skipped, and returns their number.
// Those that had passed when it woke were late until then, and the rest until it went to wait again.
func (w *Watcher) miss(t *thread, g gap) (count int64) {
	add := func(part gap, until int64) {
		if part.count > 0 {
			t.row.missed = true
			t.row.settled().Stats.AddMissed(part.first, part.last(), part.count, until)
			count += part.count
		}
	}
	g, _ = g.split(w.end - 1)
	stalled, overrun := g.split(g.woke)
	add(stalled, g.woke)
	add(overrun, g.asked)
	late := g.asked - overrun.first
	if overrun.count > 0 && late > 0 && t.row.analysis.Wants(late) {
		w.consider(t, &cause.Spike{Late: late, Due: overrun.first, WorkEnd: g.asked})
	}
	return count
}

// endWork takes a thread that goes to wait.
func (w *Watcher) endWork(t *thread, at int64) {
	if !t.working {
		return
	}
	t.working = false
	s := t.schedule()
	t.row.enter(entry{late: t.last.late(), work: max(at-t.last.woke, 0), overran: s != nil && at-t.last.due > s.period})
}
