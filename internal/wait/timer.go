package wait

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
)

// A Timer is a precise wait for an ordinary goroutine. It is a Go timer, so in a busy program it is as late as any other.
//
// In an idle program Go's timers are late only because the runtime sleeps in its network poller, in whole
// milliseconds. So a Timer also sets an [alarm], which ends that sleep on time.
// While more than batchThreshold Timers are set, a Timer joins a [batch] instead.
//
// Call Init first, and Clear after each Set, from one goroutine at a time. A Timer can fire early, so check the time.
type Timer struct {
	woken     atomic.Bool // Wake was called, and Woken has not yet reported it
	virtual   bool        // the Timer runs on the clock of a testing/synctest bubble
	unbatched bool        // the Timer is set, and uses its own Go timer and alarm

	callback  func()                // called when the Timer fires; nil to send on a channel instead
	batchChan chan time.Time        // the channel on which the Timer sends when it fires in a batch
	batch     atomic.Pointer[batch] // the batch that the Timer is in, or nil
	index     int                   // the Timer's index in the members of its batch

	timer *time.Timer
	alarm alarm
}

// Init prepares the Timer, for the caller's testing/synctest bubble if there is one. If callback is not nil, the
// Timer calls it when it fires. callback must not block, because other Timers may share its goroutine.
func (t *Timer) Init(callback func()) {
	t.virtual = InBubble()
	t.callback = callback
	if callback == nil {
		t.batchChan = make(chan time.Time, 1)
		t.timer = time.NewTimer(grid.Never)
	} else {
		t.timer = time.AfterFunc(grid.Never, callback)
	}
	t.timer.Stop()
}

// Set makes the Timer fire at due, and returns the channel that then receives a value. now and due are on the monotonic clock, or on the
// clock of the synctest bubble. In a batch the Timer can fire late by up to slack, and by a millisecond at most.
func (t *Timer) Set(now, due int64, slack time.Duration) <-chan time.Time {
	d := time.Duration(grid.Sub(due, now))
	ready := t.timer.C
	switch {
	case t.virtual:
		t.timer.Reset(d)
	case activeTimers.set(t, due, d, slack):
		ready = t.batchChan
	}
	if t.woken.Load() { // resetting the timer may have undone a Wake
		t.Wake()
	}
	return ready
}

// Clear ends the wait that Set began, whether or not the Timer has fired.
func (t *Timer) Clear() {
	if t.unbatched || t.batch.Load() != nil {
		activeTimers.clear(t)
	}
}

// Stop does what Clear does, and also keeps the Timer from firing.
func (t *Timer) Stop() {
	t.Clear()
	t.timer.Stop()
}

// Wake makes the Timer fire now. Until Woken has returned true, every later Set also makes the Timer fire at once. Wake never blocks.
func (t *Timer) Wake() {
	t.woken.Store(true)
	t.timer.Reset(0)
	if t.callback == nil {
		t.fire()
	}
}

// Woken reports whether Wake was called since Woken last returned true.
func (t *Timer) Woken() bool { return t.woken.Load() && t.woken.Swap(false) }

// fire calls the callback or, without one, sends on batchChan. A batch does this for each of its members.
func (t *Timer) fire() {
	if t.callback != nil {
		t.callback()
		return
	}
	select {
	case t.batchChan <- time.Time{}:
	default:
	}
}
