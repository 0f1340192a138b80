package watch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// These bound the memory, however many threads come and go.
const (
	// firstRows is how many threads get a row at once. Later ones share a row by name.
	firstRows = 128
	// A later thread gets its own row at its promoteAt-th cycle, while fewer than mostRows have one.
	promoteAt = 1000
	mostRows  = 192
	// sharedRows is how many names have a shared row. The threads of all other names share one more.
	sharedRows = 16
)

// A row holds the figures of one thread, or of several.
type row struct {
	ledger
	analysis *analysis.ThreadAnalysis
	thread   *thread // nil if it is shared
	alive    bool
	name     string // of the threads that share it; empty if theirs differ
	threads  int

	unseen, unseenMax int64 // as in result.Thread

	missed    bool
	slack     int64 // of its last cycle
	slackLost int64
	deferred  int64 // cycles whose timer expired in a task
	priority  int
	inspection
	quota *machine.QuotaMonitor
}

type rows struct {
	all    []*row // in the order of their first cycles
	shared map[string]*row
	// placeholder stays empty, and stands for the program while there is no other row.
	placeholder row
}

// giveRow chooses the row for a thread's next cycle.
func (w *Watcher) giveRow(t *thread) {
	own := len(w.rows.all) - len(w.rows.shared)
	switch {
	case t.row == nil && own < firstRows, t.row != nil && t.row.thread == nil && t.cycles == promoteAt && own < mostRows:
		t.row = w.newRow()
		t.row.thread = t
		t.row.alive = true
	case t.row == nil:
		t.row = w.sharedRow(t.name)
	default:
		return
	}
	t.row.threads++
}

func (w *Watcher) sharedRow(name string) *row {
	if w.rows.shared == nil {
		w.rows.shared = map[string]*row{}
	}
	if w.rows.shared[name] == nil && len(w.rows.shared) >= sharedRows {
		name = ""
	}
	if w.rows.shared[name] == nil {
		w.rows.shared[name] = w.newRow()
		w.rows.shared[name].name = name
	}
	return w.rows.shared[name]
}

func (w *Watcher) newRow() *row {
	r := &row{ledger: ledger{figures: account.NewSparse()}}
	r.figures.Stats.Begin = w.begin
	r.analysis = w.analysis.AddThread(rt.Settings{}, r.figures.Spikes, nil)
	w.rows.all = append(w.rows.all, r)
	return r
}

// observe takes what a cycle shows of its thread.
func (r *row) observe(t *thread, expired *wait, c cycle) {
	r.confirm(c.asked)
	r.slack = expired.slack
	r.slackLost += max(min(expired.firedAt, c.due+expired.slack)-max(c.due, c.asked), 0)
	r.priority = t.realTimePriority()
	if !expired.relay.Idle() {
		r.deferred++
	}
}

// Threads returns the figures so far, for a run that has lasted length. whole is as for [account.Account.Fill].
// Before the first cycle there is one thread, which has none.
func (w *Watcher) Threads(length int64, whole bool) (threads []result.Thread) {
	for i, name := range w.rows.names() {
		threads = append(threads, w.rows.all[i].result(name, length, whole))
	}
	if threads == nil {
		threads = append(threads, w.rows.placeholder.result("the program", length, true))
	}
	return threads
}

// names returns the name of each row. A thread whose name is taken gets its number too.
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

// tid returns the number of the row's thread, or 0 if the row is shared.
func (r *row) tid() int {
	if r.thread == nil {
		return 0
	}
	return int(r.thread.tid)
}

// result returns the row's settings and figures under name.
func (r *row) result(name string, length int64, whole bool) result.Thread {
	t := result.NewThread(name)
	t.Slack = result.Nanos(r.slack)
	t.Policy = cmp.Or(r.task.Policy, t.Policy)
	t.Priority = result.Count(r.task.Priority)
	if r.counted == 0 && r.task.Priority != r.priority { // it was read too late, or not at all
		t.Policy = "unknown"
		t.Priority = result.Count(r.priority)
	}
	if len(r.task.CPUs) == 1 && !r.moved {
		t.CPU = result.Count(r.task.CPUs[0])
	}
	r.settled().Fill(&t, length, whole)
	if !whole {
		t.Spikes = r.analysis.Latest()
	}
	t.Unseen = result.Count(r.unseen)
	t.UnseenMax = result.Nanos(r.unseenMax)
	t.Watched = &result.Watched{
		Name:      r.name,
		TID:       r.tid(),
		Threads:   result.Count(r.threads),
		SlackLost: result.Nanos(r.slackLost),
		Deferred:  result.Count(r.deferred),
	}
	t.Watched.MinorFaults, t.Watched.MajorFaults = r.faults()
	if r.thread != nil {
		t.Watched.Name = r.thread.name
		t.Watched.PID = int(r.thread.pid)
		r.describeSchedule(&t)
	}
	if t.Rate.N == 0 {
		clearGridFigures(&t)
	}
	return t
}

// describeSchedule gives t the rate of the thread's grid or, if it has none, its drift.
func (r *row) describeSchedule(t *result.Thread) {
	s := r.thread.schedule()
	var period int64
	switch {
	case s != nil:
		period = s.main
	case r.missed: // it has left its grid, and what it missed there stands
		period = cmp.Or(r.thread.exact.main, r.thread.loose.main)
	default:
		sleep, lag := r.thread.habit.drift()
		t.Watched.Sleep = result.Nanos(sleep)
		t.Watched.Lag = result.Nanos(lag)
	}
	if period > 0 {
		t.Rate = ticker.Every(time.Duration(period))
	}
}

// clearGridFigures takes away the figures that need a grid of deadlines. Plain limits then judge wake.
func clearGridFigures(t *result.Thread) {
	t.Judged = "wake"
	t.Latency = result.UnknownDistribution(result.Unknown)
	t.Missed = result.Unknown
	t.Overruns = result.Unknown
	t.Work = nil
	t.Finish = nil
	result.ClearDrift(t)
}
