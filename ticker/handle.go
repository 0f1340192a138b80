package ticker

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
)

// Errors from using a loop or a handle too late.
var (
	ErrEnded   = errors.New("ticker: the loop has ended")
	ErrRemoved = errors.New("ticker: the task was removed, or its one call was made")
)

var errNotPeriodic = errors.New("ticker: only a periodic task has a rate and a phase")

// A Handle changes a task. Its methods may be called from any goroutine or from
// a callback; they never block, and take effect even in the middle of a sleep.
type Handle struct {
	loop     *Loop
	periodic bool
	watch    *engine.Watch

	// Changes wait here for the loop's thread.
	shift       atomic.Int64
	rate, spare atomic.Pointer[rateChange] // spare is recycled, so that SetRate does not allocate
	removed     atomic.Bool
	posted      atomic.Bool // the handle is in the loop's inbox
	next        *Handle     // in the inbox

	// The loop's thread shows these to Overdue.
	shownDue atomic.Int64 // a copy of due
	endedAt  atomic.Int64 // when the task or its loop ended; grid.Never until then

	task // the loop's thread alone uses this
}

type rateChange struct {
	rate Rate
	at   int64
}

// SetRate moves the task to the multiples of a new period, plus its Phase, from
// now on. Deadlines that have already passed are served or missed as usual.
//
// Multiples count from the clock's zero, so the first gap can be of any length up
// to the new period. To vary the gap at every tick, as in a ramp, use Shift.
func (h *Handle) SetRate(r Rate) error {
	if err := h.usable(true); err != nil {
		return err
	}
	if err := checkRate(r); err != nil {
		return err
	}
	change := h.spare.Swap(nil)
	if change == nil {
		change = new(rateChange)
	}
	*change = rateChange{r, h.loop.changeTime()}
	unseen := h.rate.Swap(change)
	if unseen != nil {
		h.spare.Store(unseen)
	}
	h.loop.post(h)
	return nil
}

// Shift moves the next deadline, and all after it, by d. It never repeats an
// Index; deadlines that it moves into the past are overdue.
func (h *Handle) Shift(d time.Duration) error {
	if err := h.usable(true); err != nil {
		return err
	}
	sum := h.shift.Load()
	for !h.shift.CompareAndSwap(sum, grid.Add(sum, int64(d))) {
		sum = h.shift.Load()
	}
	h.loop.post(h)
	return nil
}

// Remove ends the task. It does not wait for a call that is under way.
func (h *Handle) Remove() error {
	if err := h.usable(false); err != nil {
		return err
	}
	if h.removed.Swap(true) {
		return ErrRemoved
	}
	h.endedAt.CompareAndSwap(grid.Never, int64(h.loop.Now()))
	h.loop.post(h)
	return nil
}

// Overdue returns how long the oldest unserved deadline of a periodic task has been
// waiting, or 0 if none is. Once the task is removed or its loop has ended, that
// stays as it was then: it is the one record of deadlines that no later Tick reports as missed.
func (h *Handle) Overdue() time.Duration {
	// The clock is read before the deadline, so that a task served in between does not seem overdue.
	now := int64(h.loop.Now())
	now = min(now, h.endedAt.Load())
	return time.Duration(max(grid.Sub(now, h.shownDue.Load()), 0))
}

// Clock returns the clock of the task's loop.
func (h *Handle) Clock() Clock { return h.loop.clock() }

// Ended reports whether the task was removed, or its loop has ended.
func (h *Handle) Ended() bool { return h.usable(false) != nil }

// showDue tells Overdue of a new deadline.
func (h *Handle) showDue() {
	if h.periodic {
		h.shownDue.Store(h.due)
	}
}

func (h *Handle) usable(needsRate bool) error {
	switch {
	case h.loop.state.Load() == ended:
		return ErrEnded
	case h.removed.Load():
		return ErrRemoved
	case needsRate && !h.periodic:
		return errNotPeriodic
	}
	return nil
}

// post puts h into the inbox, a stack that needs no lock, and wakes the loop.
func (l *Loop) post(h *Handle) {
	if h.posted.Swap(true) {
		return
	}
	h.next = l.inbox.Load()
	for !l.inbox.CompareAndSwap(h.next, h) {
		h.next = l.inbox.Load()
	}
	l.wake()
}

// collect applies the changes in the inbox.
func (l *Loop) collect(now int64) error {
	var added []*Handle // after the removals, which may free their descriptors
	for next := l.inbox.Swap(nil); next != nil; {
		h := next
		next = h.next
		h.next = nil
		h.posted.Store(false)
		if h.removed.Load() {
			l.drop(h)
			continue
		}
		if h.watch != nil {
			added = append(added, h)
			continue
		}
		if !h.begun {
			h.begin(now)
		}
		change := h.rate.Swap(nil)
		if change != nil {
			h.setRate(*change)
			h.spare.Store(change)
		}
		d := h.shift.Swap(0)
		if d != 0 {
			h.move(d)
		}
		h.showDue()
		l.queue.place(h, now)
	}
	for _, h := range slices.Backward(added) { // the inbox is a stack
		if err := l.startWatch(h); err != nil {
			return err
		}
	}
	return nil
}
