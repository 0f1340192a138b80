package ticker

import (
	"errors"
	"math"

	"github.com/takt/takt/rt"
)

// disarmed is the value of Handle.armedAt once a single call has been made or removed. A single call is a task from Loop.At.
const disarmed = math.MinInt64

var errNotSingle = errors.New("ticker: only a call scheduled with At can be reset; move a periodic task with Shift")

// At schedules one call of do at time t on the loop's clock, or as soon as possible if t has passed.
// The returned handle can Remove or Reset the call.
func (l *Loop) At(t rt.Time, do func(Tick) error) (*Handle, error) {
	if do == nil {
		return nil, errNoCallback
	}
	h := &Handle{task: task{do: do}}
	h.arm(t)
	return l.add(h)
}

// Reset moves a call that was scheduled with [Loop.At] to time t. If the call has
// been made or removed, Reset schedules it again. It does not allocate.
func (h *Handle) Reset(t rt.Time) error {
	if h.loop.state.Load() == ended {
		return ErrEnded
	}
	if !h.isSingle() {
		return errNotSingle
	}
	h.arm(t)
	h.loop.post(h)
	return nil
}

func (h *Handle) isSingle() bool { return !h.periodic && h.watch == nil }

// arm stores t as the deadline of the single call. It never stores the value disarmed.
func (h *Handle) arm(t rt.Time) { h.armedAt.Store(max(int64(t), disarmed+1)) }

// placeSingle queues, moves or removes the single call h, according to the latest At, Reset or Remove.
func (l *Loop) placeSingle(h *Handle, now int64) {
	due := h.armedAt.Load()
	if due == disarmed {
		l.queue.remove(h)
		h.notifyEnded()
		return
	}
	h.due = due
	l.queue.place(h, now)
}

// callSingle takes the single call h, which is due, out of the queue and makes the call. It returns the callback's error.
func (l *Loop) callSingle(h *Handle, now int64, tick *Tick) error {
	l.queue.remove(h)
	if !h.armedAt.CompareAndSwap(h.due, disarmed) {
		return nil // Remove or Reset came first, and the change is on its way to the inbox
	}
	h.serve(now, tick)
	err := h.do(*tick)
	if err == nil && h.armedAt.Load() == disarmed {
		h.notifyEnded()
	}
	return err
}
