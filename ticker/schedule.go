package ticker

import (
	"math"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
)

// A task is the state of one schedule: its deadlines, and which of them have been served. The deadlines form a grid:
// deadline k is at grid.Phase plus k periods. Times are nanoseconds on the loop's clock. The methods read no clock, but
// take the time as an argument.
type task struct {
	do          func(Tick) error
	order       uint64    // the task's number in its loop, in the order of adding
	heapPos     int       // the task's index in the loop's queue, plus 1; 0 if it is not queued
	begun       bool      // begin has been called
	catchUp     int64     // Task.CatchUp
	startNow    bool      // Task.StartNow
	spread      bool      // Task.Spread
	phaseSlot   phaseSlot // gives a spread task its phase; zero for other tasks, and until the task begins
	slotChanged bool      // phaseSlot is new, and the grid has yet to move to its phase
	offset      int64     // the task's Phase, plus every Shift so far

	grid   grid.Grid // the deadlines; grid.N is 0 for a single call or a watch
	k      int64     // the number on the grid of the oldest unserved deadline
	due    int64     // the time of deadline k
	index  int64     // the Tick.Index of deadline k
	minDue int64     // the earliest deadline that a new grid may have: just after the last deadline served
	anchor int64     // where the period of a new rate counts from: the last deadline served, plus any Shift since

	// pending holds a new rate while deadlines from before the change are still unserved. Its rate is
	// zero if there is no new rate.
	pending rateChange
	cutoff  int64 // the time of the first pending change; the old rate has no deadline from then on
}

func newTask(t Task) task {
	return task{
		do:       t.Do,
		catchUp:  int64(t.CatchUp),
		startNow: t.StartNow,
		spread:   t.Spread,
		offset:   int64(t.Phase),
		grid:     t.Rate.grid(int64(t.Phase)),
	}
}

// assignSlot gives a spread task a [phaseSlot] from groups, for the task's newest rate. The task keeps its current slot if that
// slot is for nearly the same rate.
func (t *task) assignSlot(groups *spreadGroups) {
	rate := t.gridRate()
	if t.pending.rate.N > 0 {
		rate = t.pending.rate
	}
	if t.phaseSlot.group == nil || !rate.near(t.phaseSlot.group.rate) {
		groups.release(&t.phaseSlot)
		t.phaseSlot = groups.acquire(rate)
		t.slotChanged = t.begun
	}
}

// begin starts the task at now, and finds its first deadline.
func (t *task) begin(now int64) {
	if t.spread {
		t.grid.Phase = grid.Add(t.offset, t.phaseSlot.phase())
	}
	t.begun = true
	t.minDue = now
	t.anchor = now
	if !t.startNow {
		t.seek(t.grid.First(now))
		return
	}
	t.grid.Phase = grid.Add(now, t.grid.Phase)
	t.seek(max(t.grid.First(now), 0))
}

// gridRate returns the rate in force, which a pending rate may be about to replace.
func (t *task) gridRate() Rate { return Rate{t.grid.N, time.Duration(t.grid.Per)} }

// seek makes deadline k the next to be served.
func (t *task) seek(k int64) {
	t.k = k
	t.due = t.grid.At(k)
}

// serve fills in tick for a call that starts at now, and moves on to the next deadline. now is not before t.due.
func (t *task) serve(now int64, tick *Tick) {
	tick.Start = rt.Time(now)
	tick.Late = time.Duration(grid.Sub(now, t.due))
	tick.Missed = 0
	tick.Due = rt.Time(t.due)
	tick.Index = t.index
	tick.Rate = t.gridRate()
	if t.grid.N == 0 {
		t.index++
		return
	}
	if t.pending.rate.N > 0 {
		now = min(now, t.cutoff-1)
	}
	t.seek(t.k + 1)
	if t.due <= now {
		missed := t.grid.Last(now) - (t.k - 1) - t.catchUp
		if missed > 0 {
			tick.Missed = missed
			tick.Index = t.index + missed
			tick.Due = rt.Time(t.grid.At(t.k - 1 + missed))
			t.seek(t.k + missed)
		}
	}
	t.index = tick.Index + 1
	t.minDue = int64(tick.Due) + 1
	t.anchor = int64(tick.Due)
	t.switchRate()
}

// setRate records c as pending, for switchRate to apply. If the task has not begun, setRate changes its rate at once.
func (t *task) setRate(c rateChange) {
	if !t.begun {
		t.grid = c.rate.grid(t.grid.Phase)
		return
	}
	if t.pending.rate.N == 0 {
		t.cutoff = c.at
	}
	t.pending = c
}

// switchRate starts the pending rate, if there is one and the deadlines from before the change have been served.
func (t *task) switchRate() {
	change := t.pending
	if change.rate.N == 0 || t.due < t.cutoff {
		return
	}
	t.pending = rateChange{}
	if t.slotChanged {
		t.moveToSlot(change)
		return
	}
	if change.rate.grid(t.grid.Phase) == t.grid {
		return // the rate is unchanged, and a new grid would round off a fraction of a nanosecond each time
	}
	if t.spread {
		t.adjustRate(change)
		return
	}
	t.grid = change.rate.grid(t.anchor)
	t.seek(1)
	earliest := max(change.at, t.minDue)
	if t.due < earliest { // the new period is over already
		t.grid.Phase = earliest
		t.seek(0)
	}
}

// moveToSlot starts a new rate at the phase of the task's slot, at least half a period after the last deadline.
func (t *task) moveToSlot(change rateChange) {
	t.slotChanged = false
	next := change.rate.grid(grid.Add(t.offset, t.phaseSlot.phase()))
	if next != t.grid {
		t.grid = next
		t.seek(next.First(max(change.at, t.minDue, grid.Add(t.anchor, int64(change.rate.Offset(1)/2)))))
	}
}

// adjustRate starts a spread task's new rate, which is near the old rate. It scales the time left until the next deadline by the
// ratio of the periods, so tasks whose rates change together stay spread.
func (t *task) adjustRate(change rateChange) {
	old := t.gridRate().period()
	left := min(float64(max(grid.Sub(t.due, change.at), 0)), old)
	extension := math.Round(left * (change.rate.period()/old - 1))
	t.grid = change.rate.grid(max(grid.Add(t.due, int64(extension)), t.minDue))
	t.seek(0)
}

// shiftBy moves all unserved deadlines by d nanoseconds.
func (t *task) shiftBy(d int64) {
	t.offset = grid.Add(t.offset, d)
	t.grid.Phase = grid.Add(t.grid.Phase, d)
	t.anchor = grid.Add(t.anchor, d)
	t.seek(t.k)
	t.switchRate()
}

// stepBack adjusts the schedule to a clock that was set back to now. After a step of less than about a period, the task keeps its
// next deadline, so that no deadline is served twice.
func (t *task) stepBack(now int64) {
	if t.grid.N == 0 {
		return
	}
	t.pending.at = now
	t.cutoff = math.MinInt64
	t.minDue = min(t.minDue, now)
	k := t.grid.First(now)
	if k < t.k-1 && t.due != grid.Never {
		t.seek(k)
		t.anchor = t.grid.At(k - 1)
	}
	t.switchRate()
}
