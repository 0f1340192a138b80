package ticker

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/ticker/internal/ending"
)

// Errors from using a loop or a handle after it has ended.
var (
	ErrEnded   = errors.New("ticker: the loop has ended")
	ErrRemoved = errors.New("ticker: the task was removed, or its one call was made")
)

var errNotPeriodic = errors.New("ticker: only a periodic task has a rate and a phase")

// A Handle controls one task of a [Loop]: a periodic task from [Loop.Add], a single call from [Loop.At], or a watch from
// [Loop.Watch]. It changes or removes the task, or writes to the watched descriptor. Its methods may be called from any goroutine
// or from a callback. They never block, and take effect even while the loop sleeps.
type Handle struct {
	loop     *Loop
	periodic bool        // the task came from Add, and has a rate
	watch    *wait.Watch // the watched descriptor; nil unless the task came from Watch

	// These hold changes until the loop's thread applies them: see inbox.go.
	shift     atomic.Int64               // the sum of the Shifts not yet applied, in nanoseconds
	rate      atomic.Pointer[rateChange] // the latest SetRate not yet applied, or nil
	spareRate atomic.Pointer[rateChange] // a used rateChange, which SetRate reuses so as not to allocate
	removed   atomic.Bool                // the task has been removed; a single call uses armedAt instead
	armedAt   atomic.Int64               // the deadline of a single call, or disarmed
	posted    atomic.Bool                // the handle is in the loop's inbox
	next      *Handle                    // the next handle in the inbox

	// The loop's thread publishes these for Overdue.
	publishedDue atomic.Int64 // a copy of task.due; grid.Never unless the task is periodic and has begun
	endedAt      atomic.Int64 // when the task or its loop ended; grid.Never until then

	// The loop's thread alone uses these.
	task
	listeners *ending.Listener // the head of the list of listeners to call when the task ends
}

// A rateChange is a call of SetRate: the new rate, and the time of the call.
type rateChange struct {
	rate Rate
	at   int64
}

// SetRate changes the task's rate to r. The new period counts from the task's last
// deadline, or from its start if it has had none. If a whole new period has passed
// already, the next call is at once and later deadlines count from that call. Deadlines from
// before the change are served or missed as usual.
//
// A task with [Task.Spread] keeps its place among the others while its period stays within 10% of the period for which its phase was
// chosen. After a larger change, the task moves to a free phase of its new rate, at least half a period after its last deadline.
//
// Before the loop has started the task, SetRate just replaces Task.Rate.
func (h *Handle) SetRate(r Rate) error {
	if err := h.checkUsable(true); err != nil {
		return err
	}
	if err := checkRate(r); err != nil {
		return err
	}
	change := h.spareRate.Swap(nil)
	if change == nil {
		change = new(rateChange)
	}
	*change = rateChange{r, int64(h.loop.Now())}
	replaced := h.rate.Swap(change)
	if replaced != nil {
		h.spareRate.Store(replaced)
	}
	h.loop.post(h)
	return nil
}

// Shift moves the next deadline, and all later deadlines, by d. No Tick.Index is repeated. Deadlines that Shift moves
// into the past are overdue.
func (h *Handle) Shift(d time.Duration) error {
	if err := h.checkUsable(true); err != nil {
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
	if err := h.checkUsable(false); err != nil {
		return err
	}
	if !h.markRemoved() {
		return ErrRemoved
	}
	h.endedAt.CompareAndSwap(grid.Never, int64(h.loop.Now()))
	h.loop.post(h)
	return nil
}

// markRemoved marks the task as removed. It returns false if the task had ended already.
func (h *Handle) markRemoved() bool {
	if h.isSingle() {
		return h.armedAt.Swap(disarmed) != disarmed
	}
	return !h.removed.Swap(true)
}

// Overdue returns how long ago the oldest unserved deadline of a periodic task passed, or 0 if no deadline is overdue. Once the
// task is removed or its loop has ended, the result no longer changes. It is then the only record of the unserved deadlines, since
// no later Tick can report them as missed.
func (h *Handle) Overdue() time.Duration {
	// The clock is read before the deadline, so that a task served in between does not seem overdue.
	now := int64(h.loop.Now())
	now = min(now, h.endedAt.Load())
	return time.Duration(max(grid.Sub(now, h.publishedDue.Load()), 0))
}

// Clock returns the clock of the task's loop.
func (h *Handle) Clock() Clock { return h.loop.clock() }

// Ended reports whether the task was removed, or its loop has ended.
// A single call from [Loop.At] has also ended once the call is made, until [Handle.Reset] schedules it again.
func (h *Handle) Ended() bool { return h.checkUsable(false) != nil }

// publishDue makes the task's next deadline visible to Overdue.
func (h *Handle) publishDue() {
	if h.periodic {
		h.publishedDue.Store(h.due)
	}
}

// checkUsable returns an error if the loop or the task has ended, or if needsRate is set and the task is not periodic.
func (h *Handle) checkUsable(needsRate bool) error {
	switch {
	case h.loop.state.Load() == ended:
		return ErrEnded
	case h.removed.Load(), h.isSingle() && h.armedAt.Load() == disarmed:
		return ErrRemoved
	case needsRate && !h.periodic:
		return errNotPeriodic
	}
	return nil
}
