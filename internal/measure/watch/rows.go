package watch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/rt"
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
	otherNames = "other threads"
)

// A row holds the figures of one thread, or of several.
type row struct {
	ledger
	analysis *analysis.Thread
	thread   *thread // nil if it is shared
	alive    bool
	name     string // if it is shared
	threads  int

	missed    bool
	slack     int64 // of its last cycle
	slackLost int64
	deferred  int64 // cycles whose timer expired in a task
	priority  int
	inspection
	quota *machine.QuotaWatch
}

type rows struct {
	all    []*row // in the order of their first cycles
	shared map[string]*row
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
	name = "other " + name
	if w.rows.shared[name] == nil && len(w.rows.shared) >= sharedRows {
		name = otherNames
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

// A Row is what is known of one thread, or of the several that share it.
type Row struct {
	Name     string
	Settings rt.Settings // the policy is "" if it could not be read, and there are no CPUs
	CPU      int         // -1 unless it is pinned
	Figures  *account.Account
	Latest   []cause.Spike
	Traits
}

// Traits are what only a watch finds out about a thread.
type Traits struct {
	PID, Threads int           // the PID is 0 for several
	Period       time.Duration // 0 unless its deadlines lie on a grid
	SlackLost    int64         // how much of all its lateness was timer slack
	Sleep, Lag   int64         // if it drifts: its mean sleep, and how much longer its mean cycle is
	Deferred     int64         // cycles whose timer expired in a task
	Minor, Major int64         // page faults since its first cycle; negative if unknown
}

// Rows returns the figures so far, which are valid until the next Read. Before the first cycle there is one row, which has none.
func (w *Watcher) Rows() (list []Row) {
	taken := map[string]bool{}
	for _, r := range w.rows.all {
		row := r.describe()
		if taken[row.Name] {
			row.Name = fmt.Sprintf("%s/%d", row.Name, row.Settings.TID)
		}
		taken[row.Name] = true
		list = append(list, row)
	}
	if list == nil {
		return []Row{{Name: "the program", CPU: -1, Figures: account.NewSparse(), Traits: Traits{Minor: -1, Major: -1}}}
	}
	return list
}

func (r *row) describe() Row {
	row := Row{
		Name:     r.name,
		Settings: rt.Settings{Policy: r.task.Policy, Priority: r.task.Priority, Slack: time.Duration(r.slack)},
		CPU:      -1,
		Figures:  r.settled(),
		Latest:   r.analysis.Latest(),
		Traits:   Traits{Threads: r.threads, SlackLost: r.slackLost, Deferred: r.deferred},
	}
	row.Minor, row.Major = r.faults()
	if r.counted == 0 && r.task.Priority != r.priority { // it was read too late, or not at all
		row.Settings.Policy = ""
		row.Settings.Priority = r.priority
	}
	if len(r.task.CPUs) == 1 && !r.moved {
		row.CPU = r.task.CPUs[0]
	}
	t := r.thread
	if t == nil {
		return row
	}
	row.Name = cmp.Or(t.name, "unnamed")
	row.PID = int(t.pid)
	row.Settings.TID = int(t.tid)
	s := t.schedule()
	switch {
	case s != nil:
		row.Period = time.Duration(s.main)
	case r.missed: // it has left its grid, and what it missed there stands
		row.Period = time.Duration(cmp.Or(t.exact.main, t.loose.main))
	default:
		row.Sleep, row.Lag = t.habit.drift()
	}
	return row
}
