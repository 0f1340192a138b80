package watch

import (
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
	if long {
		to += e.work
	}
	// The cycles that one stall has made late are one spike.
	from = max(from, min(c.explained, wt.start))
	if c.explained > wt.start-e.oldest && !long && to-from <= e.oldest/2 {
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
	hasDeadlines := role.period > 0 || t.main.onGrid()
	// If its start was late enough by itself, that is the spike.
	return e.work > e.wake && (e.overran || finish > role.maxFinish || (!hasDeadlines && finish > role.maxLate))
}

// addSpike passes on the time from one instant to another, which lies around the end of the main wait wt.
func (w *Watcher) addSpike(t *thread, wt *wait, from, to int64) {
	t.cycles.explained = to
	s := cause.Spike{At: max(from-w.begin, 0), Due: from, Asked: from, Late: to - from, WorkEnd: wt.entered, TimerTask: wt.timerTask}
	s.WaitEnd = wt.due
	s.Start = wt.start
	if wt.byTimer() {
		s.SlackEnd = wt.due + wt.slack
	}
	w.segments = w.segments[:0]
	if !wt.timerTask.Idle() && wt.firedAt > from { // until its timer expired, it waited for the CPU on which that did
		expiryFrom := max(from, wt.due, wt.entered)
		if expiryFrom < wt.firedAt && wt.firedAt <= to {
			w.segments = t.history.appendSegments(w.segments, from, expiryFrom)
			w.segments = append(w.segments, cause.Segment{From: expiryFrom, To: wt.firedAt, CPU: int(wt.timerCPU), State: trace.Sleeping})
			from = wt.firedAt
		}
	}
	w.segments = t.history.appendSegments(w.segments, from, to)
	t.row.analysis.ConsiderMigrating(&s, analysis.MigratingThread{TID: t.id, Priority: t.realTimePriority(), Quota: t.row.quota}, w.segments)
}
