package ticker

import (
	"errors"
	"math"

	"github.com/takt/takt/rt"
)

// disarmed stands for the time of a single call that was made or removed.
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

func (h *Handle) arm(t rt.Time) { h.armedAt.Store(max(int64(t), disarmed+1)) }

// placeSingle updates the queue after the last At, Reset or Remove.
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
