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
	// firstRows is how many threads get a row at once. Later ones share a row by name.
	firstRows = 128
	// A later thread gets its own row at its promoteAt-th cycle, while fewer than maxRows have one.
	promoteAt = 1000
	maxRows   = 192
	// sharedRows is how many names have a shared row. The threads of all other names share one more.
	sharedRows = 16
)

// A row holds the figures of one thread, or of several.
type row struct {
	rowFigures
	thread   *thread // nil if it is shared
	alive    bool
	exitedAt int64
	name     string // of the threads that share it; empty if theirs differ
	threads  int

	named    bool // the Target names one of its threads
	realTime bool // one of them had a real-time priority in its main wait
	launcher bool // its process has since begun another program
	priority int
	inspection
	quota       *machine.QuotaMonitor
	unaccounted string // as in result.Thread
}

// rowFigures are what a row's cycles have shown.
type rowFigures struct {
	batch
	analysis *analysis.ThreadAnalysis

	stated            ticker.Rate // the rate that the cycles were measured against; zero if none was stated
	missed            bool
	unseen, unseenMax int64 // as in result.Thread
	slack             int64 // of the last cycle
	slackLost         int64
	deferred          int64 // cycles whose timer expired in a task
}

type rows struct {
	all         []*row // in the order of their first cycles
	shared      map[string]*row
	anyRealTime bool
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

// rowOf returns the row for a thread's next cycle.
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

// clearRow gives a row empty figures.
func (w *Watcher) clearRow(r *row) {
	r.rowFigures = rowFigures{batch: batch{figures: account.NewSparse()}}
	r.figures.Stats.Begin = w.begin
	r.figures.Stats.KeepIntervals()
	r.analysis = w.analysis.NewWatchedThread(r.figures.Spikes)
}

// observe takes what the main wait wt shows of its thread.
func (r *row) observe(t *thread, wt *wait) {
	r.confirm(wt.entered)
	r.realTime = r.realTime || wt.realTime
	r.priority = t.realTimePriority()
	if wt.byTimer() {
		r.slack = wt.slack
		r.slackLost += max(min(wt.firedAt, wt.due+wt.slack)-max(wt.due, wt.asked), 0)
	}
	if !wt.timerTask.Idle() {
		r.deferred++
	}
}

// addUnseen counts a cycle that may have been as late as bound.
func (r *row) addUnseen(bound int64) {
	r.unseen++
	r.unseenMax = max(r.unseenMax, bound)
}

// cannotAccount keeps the first reason why the row cannot pass. The text follows the thread's name.
func (r *row) cannotAccount(format string, args ...any) {
	r.unaccounted = cmp.Or(r.unaccounted, fmt.Sprintf(format, args...))
}
