package watch

import (
	"cmp"

	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/trace"
)

// findSpikes passes t's current cycle, which e describes, to the analysis if it is a spike: if it began late, or its work was long.
func (w *Watcher) findSpikes(t *thread, e *entry) {
	c, wt, role := &t.cycles, &t.cycles.current, &t.role
	if !role.limited && !w.isJudged(t.row) {
		return
	}
	from, to := wt.resumedAt-e.oldestLate, wt.resumedAt
	if e.interval > role.maxInterval { // the cycle is taken to have been due one usual interval after the previous cycle
		from = min(from, c.lastStart+min(t.main.interval(), role.maxInterval))
	}
	long := e.work != sample.None && w.isLong(t, e)
	switch {
	case long:
		to += e.work
	case e.work != sample.None:
		const weight = 8 // the weight of the average so far, where this cycle has weight 1
		c.usualWork = (weight*cmp.Or(c.usualWork, e.work) + e.work) / (weight + 1)
	}
	// All the cycles that one stall has made late count as one spike.
	behind := c.spikeEnd > wt.resumedAt-e.oldestLate && !long
	catchesUp := behind && e.oldestLate <= c.lastLate
	c.lastLate = e.oldestLate
	if catchesUp {
		c.spikeEnd = max(c.spikeEnd, wt.resumedAt)
	}
	from = max(from, min(c.spikeEnd, wt.resumedAt))
	if behind && to-from <= e.oldestLate/2 {
		return
	}
	if long || t.row.analysis.Wants(to-from) {
		w.addSpike(t, wt, from, to)
	}
}

// isLong reports whether the work of t's current cycle, which e describes, has overrun the period or broken a limit.
func (w *Watcher) isLong(t *thread, e *entry) bool {
	role, finish := &t.role, e.wake+e.work
	if e.work > role.maxWork || (finish > role.maxFinish && e.wake <= role.maxFinish) {
		return true
	}
	if e.work <= e.wake { // the late start is the spike, and not the work
		return false
	}
	if finish > role.maxFinish {
		return true
	}
	if role.period > 0 || t.main.onGrid() {
		return e.overran
	}
	if len(w.selector.Limits) == 0 { // without a period or limits, use the thread's mean interval as the period
		return t.cycles.current.byTimer() && e.work > t.main.interval()
	}
	return e.overran || finish > role.maxLate
}

// addSpike passes to the analysis a spike of t between the times from and to, around the end of the main wait wt.
func (w *Watcher) addSpike(t *thread, wt *wait, from, to int64) {
	const usualWindow = 50e6 // how far back to sample the usual work, in ns; enough for a few scheduler ticks at any HZ
	usualFrom := max(t.cycles.spikeEnd, from-usualWindow, t.main.firstResume)
	t.cycles.spikeEnd = to
	s := cause.Spike{At: max(from-w.begin, 0), Due: from, WakeTarget: from, Length: to - from, WorkEnd: wt.enteredAt, TimerTask: wt.timerTask}
	s.WaitEnd = wt.due
	s.Start = wt.resumedAt
	if to > wt.resumedAt {
		s.UsualWork = t.cycles.usualWork
		s.UsualFrom = min(usualFrom, from)
	}
	if wt.byTimer() {
		s.SlackEnd = wt.due + wt.slack
	}
	w.segments = w.segments[:0]
	if !wt.timerTask.Idle() && wt.firedAt > from { // until the timer expired, the thread depended on the CPU that ran the timer
		expiryFrom := max(from, wt.due, wt.enteredAt)
		if expiryFrom < wt.firedAt && wt.firedAt <= to {
			w.segments = t.history.appendSegments(w.segments, from, expiryFrom)
			w.segments = append(w.segments, cause.Segment{From: expiryFrom, To: wt.firedAt, CPU: int(wt.timerCPU), State: trace.Sleeping})
			from = wt.firedAt
		}
	}
	w.segments = t.history.appendSegments(w.segments, from, to)
	info := analysis.MigratingThread{TID: t.kernelTID, PID: t.pid, Name: t.name, Priority: t.realTimePriority(), Quota: t.row.quota}
	t.row.analysis.ConsiderMigrating(&s, info, w.segments)
}
