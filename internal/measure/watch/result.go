package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

// Fill adds a thread to r for each [row], with the figures so far. r.Duration must be set. full is as for [account.Account.Fill].
// While no row is judged, Fill also adds a placeholder without cycles that stands for the program.
func (w *Watcher) Fill(r *result.Result, full bool) {
	r.Setup.CPUs = slices.Clone(w.usedCPUs)
	r.Program = &result.Program{WatcherPID: int(w.members.selfPID), IdleRealTime: slices.Clone(w.idleRealTime)}
	r.Program.Running = slices.Clone(w.running)
	for i, name := range w.rows.names() {
		row := w.rows.all[i]
		r.Threads = append(r.Threads, row.result(name, w.isJudged(row), int64(r.Duration), full))
	}
	if !slices.ContainsFunc(w.rows.all, w.isJudged) {
		r.Threads = append(r.Threads, w.rows.placeholder.result("the program", true, int64(r.Duration), true))
	}
}

// Ranked returns the analyses of the rows whose spikes are ranked: the judged rows, and the rows without a stated period that a limit
// names.
func (w *Watcher) Ranked() (threads []*analysis.ThreadAnalysis) {
	for _, r := range w.rows.all {
		limited := r.thread != nil && r.thread.role.limited
		if w.isJudged(r) || (limited && r.stated.N == 0) {
			threads = append(threads, r.analysis)
		}
	}
	return threads
}

// names returns the name of each row, in the order of r.all. If an earlier row has the same name, the TID is appended.
func (r *rows) names() (names []string) {
	taken := map[string]bool{}
	for _, row := range r.all {
		name := "other " + cmp.Or(row.name, "threads")
		if row.thread != nil {
			name = cmp.Or(row.thread.name, "unnamed")
		}
		if taken[name] {
			name = fmt.Sprintf("%s/%d", name, row.tid())
		}
		taken[name] = true
		names = append(names, name)
	}
	return names
}

// rowNotes returns notes that say which figures of the judged rows are only bounds.
func (w *Watcher) rowNotes() (notes []string) {
	var unseen, unseenMax int64
	for i, name := range w.rows.names() {
		r := w.rows.all[i]
		if !w.isJudged(r) {
			continue
		}
		notes = append(notes, r.flush().Notes(name)...)
		unseen += r.unseen
		unseenMax = max(unseenMax, r.unseenMax)
	}
	if unseen > 0 {
		const text = "The trace does not show how late %s of the cycles were. They ended at most %s after they fell due."
		notes = append(notes, fmt.Sprintf(text, result.Count(unseen), result.Nanos(unseenMax)))
	}
	return notes
}

// tid returns the TID of the row's thread, or 0 if the row is shared.
func (r *row) tid() int {
	if r.thread == nil {
		return 0
	}
	return int(r.thread.tid)
}

// result returns the row's settings and figures under name, for a run that has lasted length.
func (r *row) result(name string, judged bool, length int64, full bool) result.Thread {
	t := result.NewThread(name)
	t.Helper = !judged
	t.Unaccounted = r.unaccounted
	t.Unseen = result.Count(r.unseen)
	t.UnseenMax = result.Nanos(r.unseenMax)
	r.fillSettings(&t)
	r.flush().Fill(&t, length, full)
	if !full && r.analysis != nil {
		t.Spikes = r.analysis.Latest()
	}
	t.Rate = r.rate()
	if !judged && r.stated.N > 0 { // the stated period was applied before it was known that this row is not judged
		t.Rate = ticker.Rate{}
		t.Timeline = result.Timeline{}
		t.Intervals = result.Intervals{}
		t.Spikes = []result.Spike{}
	}
	if t.Rate.N == 0 {
		clearDeadlineFigures(&t)
	}
	if r.stated.N > 0 {
		result.ClearDrift(&t)
	}
	return t
}

func (r *row) fillSettings(t *result.Thread) {
	t.Slack = result.Nanos(r.slack)
	t.Policy = cmp.Or(r.confirmed.Policy, t.Policy)
	t.Priority = result.Count(r.confirmed.Priority)
	if r.confirmedReadings == 0 && r.confirmed.Priority != r.priority { // /proc was read too late, or not at all
		t.Policy = "unknown"
		t.Priority = result.Count(r.priority)
	}
	if len(r.confirmed.CPUs) == 1 && !r.affinityChanged {
		t.CPU = result.Count(r.confirmed.CPUs[0])
	}
	t.Watched = &result.Watched{
		Name:        r.name,
		TID:         r.tid(),
		Threads:     result.Count(r.threads),
		SlackLost:   result.Nanos(r.slackLost),
		LocksMemory: r.confirmed.LocksMemory,
		Deferred:    result.Count(r.deferred),
	}
	t.Watched.StartedFinish = result.Nanos(r.handoffFinish())
	t.Watched.MinorFaults, t.Watched.MajorFaults = r.pageFaults()
	if r.thread != nil {
		t.Watched.Name = r.thread.name
		t.Watched.PID = int(r.thread.pid)
	}
}

// rate returns the rate of the row's deadlines, or zero without deadlines. A thread that missed deadlines keeps its rate after leaving its
// grid.
func (r *row) rate() ticker.Rate {
	if r.stated.N > 0 || r.thread == nil {
		return r.stated
	}
	c := &r.thread.cycles
	if c.schedule.dominantPeriod == 0 || (!c.hasGrid() && !r.missed) {
		return ticker.Rate{}
	}
	return ticker.Every(time.Duration(c.schedule.dominantPeriod))
}

// clearDeadlineFigures marks as unknown the figures of t that need deadlines, and makes limits judge the wake-up latency instead. The
// finish time is then the upper bound on lateness, because a user-space timer, which the kernel cannot see, may be late by a whole
// cycle.
func clearDeadlineFigures(t *result.Thread) {
	t.Judged = "wake"
	t.BoundedBy = "finish"
	t.Cycles = t.Wake.Count - t.Unfinished
	t.Latency = result.UnknownDistribution(result.Unknown)
	t.Missed = result.Unknown
	t.Overruns = result.Unknown
	result.ClearDrift(t)
}
