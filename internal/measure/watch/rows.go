package watch

import (
	"cmp"
	"fmt"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/ticker"
)

// These bound the memory, however many threads come and go.
const (
	// firstRows is how many threads get a row of their own at their first cycle. Later threads share a row by name.
	firstRows = 128
	// A thread in a shared row gets a row of its own after promoteAt cycles, if fewer than maxRows threads have their own.
	promoteAt = 1000
	maxRows   = 192
	// sharedRows is how many names have a shared row. The threads of all other names share one more.
	sharedRows = 16
)

// A row holds the figures of one thread, or of several threads that share it. Each row becomes one [result.Thread].
type row struct {
	rowFigures
	thread   *thread // nil if the row is shared
	alive    bool    // thread has not exited; false for a shared row
	exitedAt int64   // when thread exited; 0 if it has not
	name     string  // the name of the threads that share the row; empty if their names differ, or the row is not shared
	threads  int     // the number of threads counted in the row

	named    bool // the Target names one of the row's threads
	realTime bool // one of the row's threads had a real-time priority in its main wait
	launcher bool // the thread's process has since called exec, so it only launched another program
	priority int  // the real-time priority at the latest cycle; 0 for an ordinary thread
	inspection
	quota       *machine.QuotaMonitor // nil without a CPU quota
	unaccounted string                // why the row cannot pass any limit; empty if it can
}

// rowFigures are the parts of a row that come from its cycles, and that clearRow resets.
type rowFigures struct {
	batch
	analysis *analysis.ThreadAnalysis

	stated    ticker.Rate // the rate that the cycles were measured against; zero if the user stated none
	missed    bool        // a timer deadline was missed
	unseen    int64       // the number of cycles whose lateness the trace does not show
	unseenMax int64       // an upper bound on the lateness of those cycles
	slack     int64       // the timer slack of the latest cycle that a timer began
	slackLost int64       // the total wake-up latency that was due to timer slack
	deferred  int64       // the number of cycles whose timer expired in a task, and not in an interrupt
}

// rows holds all the rows of a watch.
type rows struct {
	all         []*row          // in the order of their first cycles
	shared      map[string]*row // the shared rows, by thread name
	anyRealTime bool            // some row other than a launcher's is real-time
	// placeholder stays empty, and stands for the program while no row is judged.
	placeholder row
}

func newRows() (r rows) {
	r.shared = map[string]*row{}
	r.placeholder.figures = account.NewSparse()
	return r
}

// isJudged reports whether limits without a thread name apply to r. They apply to the threads that the Target names, and to real-time
// threads. If no thread is real-time, they apply to all. A launcher's row is judged only if named.
func (w *Watcher) isJudged(r *row) bool {
	return r.named || (!r.launcher && (r.realTime || !w.rows.anyRealTime))
}

// rowOf returns the row for t's next cycle. It first assigns t a row, or promotes t to a row of its own, if that is due.
func (w *Watcher) rowOf(t *thread) *row {
	own := len(w.rows.all) - len(w.rows.shared)
	switch {
	case t.row == nil && own < firstRows, t.row != nil && t.row.thread == nil && t.cycles.count == promoteAt && own < maxRows:
		t.row = w.newRow()
		t.row.thread = t
		t.row.alive = true
		t.row.threads++
	case t.row == nil:
		t.row = w.sharedRow(t.name)
		t.row.threads++
	}
	t.row.named = t.row.named || t.role.named
	return t.row
}

func (w *Watcher) sharedRow(name string) *row {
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
	r := new(row)
	w.clearRow(r)
	w.rows.all = append(w.rows.all, r)
	return r
}

// clearRow resets r's figures.
func (w *Watcher) clearRow(r *row) {
	r.rowFigures = rowFigures{batch: batch{figures: account.NewSparse()}}
	r.figures.Stats.Begin = w.begin
	r.figures.Stats.KeepIntervals()
	r.analysis = w.analysis.NewWatchedThread(r.figures.Spikes)
}

// observe updates r with the priority and the timer details of wt, a main wait of t.
func (r *row) observe(t *thread, wt *wait) {
	r.confirm(wt.enteredAt)
	r.realTime = r.realTime || wt.realTime
	r.priority = t.realTimePriority()
	if wt.byTimer() {
		r.slack = wt.slack
		r.slackLost += max(min(wt.firedAt, wt.due+wt.slack)-max(wt.due, wt.armedAt), 0)
	}
	if !wt.timerTask.Idle() {
		r.deferred++
	}
}

// addUnseen counts a cycle whose lateness is unknown, but at most bound.
func (r *row) addUnseen(bound int64) {
	r.unseen++
	r.unseenMax = max(r.unseenMax, bound)
}

// cannotAccount records why the row cannot pass, unless it has a reason already. The report prints the text after the thread's name.
func (r *row) cannotAccount(format string, args ...any) {
	r.unaccounted = cmp.Or(r.unaccounted, fmt.Sprintf(format, args...))
}
