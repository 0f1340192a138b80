package watch

import (
	"cmp"

	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/trace"
)

// findSpikes passes the cycle under way, which e describes, to the analysis if it began late or was long.
func (w *Watcher) findSpikes(t *thread, e *entry) {
	c, wt, role := &t.cycles, &t.cycles.current, &t.role
	if !role.limited && !w.isJudged(t.row) {
		return
	}
	from, to := wt.start-e.oldest, wt.start
	if e.interval > role.maxInterval { // the time that it was due is taken from its usual interval
		from = min(from, c.lastStart+min(t.main.interval(), role.maxInterval))
	}
	long := e.work != sample.None && w.isLong(t, e)
	switch {
	case long:
		to += e.work
	case e.work != sample.None:
		const weight = 8 // of the cycles so far, against this one
		c.usualWork = (weight*cmp.Or(c.usualWork, e.work) + e.work) / (weight + 1)
	}
	// The cycles that one stall has made late are one spike.
	behind := c.explained > wt.start-e.oldest && !long
	catchesUp := behind && e.oldest <= c.lastLate
	c.lastLate = e.oldest
	if catchesUp {
		c.explained = max(c.explained, wt.start)
	}
	from = max(from, min(c.explained, wt.start))
	if behind && to-from <= e.oldest/2 {
		return
	}
	if long || t.row.analysis.Wants(to-from) {
		w.addSpike(t, wt, from, to)
	}
}

// isLong reports whether a cycle's work has overrun its period, or broken a limit.
func (w *Watcher) isLong(t *thread, e *entry) bool {
	role, finish := &t.role, e.wake+e.work
	if e.work > role.maxWork || (finish > role.maxFinish && e.wake <= role.maxFinish) {
		return true
	}
	if e.work <= e.wake { // its late start is the spike
		return false
	}
	if finish > role.maxFinish {
		return true
	}
	if role.period > 0 || t.main.onGrid() {
		return e.overran
	}
	if len(w.choice.Limits) == 0 { // its mean interval stands in for a period
		return t.cycles.current.byTimer() && e.work > t.main.interval()
	}
	return e.overran || finish > role.maxLate
}

// addSpike passes to the analysis a spike of t between the times from and to, around the end of the main wait wt.
func (w *Watcher) addSpike(t *thread, wt *wait, from, to int64) {
	const usualWindow = 50e6 // ns; it holds a few ticks at any HZ
	usualFrom := max(t.cycles.explained, from-usualWindow, t.main.first)
	t.cycles.explained = to
	s := cause.Spike{At: max(from-w.begin, 0), Due: from, Asked: from, Late: to - from, WorkEnd: wt.entered, TimerTask: wt.timerTask}
	s.WaitEnd = wt.due
	s.Start = wt.start
	if to > wt.start {
		s.UsualWork = t.cycles.usualWork
		s.UsualFrom = min(usualFrom, from)
	}
	if wt.byTimer() {
		s.SlackEnd = wt.due + wt.slack
	}
	w.segments = w.segments[:0]
	if !wt.timerTask.Idle() && wt.firedAt > from { // until the timer expired, the thread depended on the CPU that ran the timer
		expiryFrom := max(from, wt.due, wt.entered)
		if expiryFrom < wt.firedAt && wt.firedAt <= to {
			w.segments = t.history.appendSegments(w.segments, from, expiryFrom)
			w.segments = append(w.segments, cause.Segment{From: expiryFrom, To: wt.firedAt, CPU: int(wt.timerCPU), State: trace.Sleeping})
			from = wt.firedAt
		}
	}
	w.segments = t.history.appendSegments(w.segments, from, to)
	info := analysis.MigratingThread{TID: t.id, PID: t.pid, Name: t.name, Priority: t.realTimePriority(), Quota: t.row.quota}
	t.row.analysis.ConsiderMigrating(&s, info, w.segments)
}
