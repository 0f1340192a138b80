package wait

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
)

// A Timer is a precise wait for an ordinary goroutine. It is a Go timer, so in a busy program it is served as any other.
//
// In an idle program Go's timers are late only because the runtime sleeps in its network poller, in whole
// milliseconds. So a Timer also sets an [alarm], which ends that sleep on time. In a crowd it joins a [batch] instead.
//
// Call Init first, and Clear after each Set, from one goroutine at a time. A Timer can go off early, so check the time.
type Timer struct {
	woken     atomic.Bool
	virtual   bool // it keeps the time of a testing/synctest bubble
	unbatched bool // it was set outside a batch

	callback  func()         // what it does when it goes off; nil to send on a channel
	batchChan chan time.Time // that channel, in a batch
	batch     atomic.Pointer[batch]
	index     int // in the batch

	timer *time.Timer
	alarm alarm
}

// Init prepares the Timer, for the caller's testing/synctest bubble if there is one. If call is
// not nil, the Timer calls that, on a goroutine that other Timers may share: so it must not block.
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

// Set makes the Timer go off at due, and returns the channel on which it will. now and due are on the monotonic
// clock, or the bubble's. While a crowd is waiting it can go off later by slack, or by a millisecond if that is less.
func (t *Timer) Set(now, due int64, slack time.Duration) <-chan time.Time {
	d := time.Duration(grid.Sub(due, now))
	ready := t.timer.C
	switch {
	case t.virtual:
		t.timer.Reset(d)
	case activeTimers.set(t, due, d, slack):
		ready = t.batchChan
	}
	if t.woken.Load() { // the Wake may have been undone just now
		t.Wake()
	}
	return ready
}

// Clear ends the wait that Set began, whether or not the Timer has gone off.
func (t *Timer) Clear() {
	if t.unbatched || t.batch.Load() != nil {
		activeTimers.clear(t)
	}
}

// Stop is Clear, and also keeps the Timer from going off.
func (t *Timer) Stop() {
	t.Clear()
	t.timer.Stop()
}

// Wake makes the Timer go off now, and at once after every Set until Woken has reported it. It never blocks.
func (t *Timer) Wake() {
	t.woken.Store(true)
	t.timer.Reset(0)
	if t.callback == nil {
		t.fire()
	}
}

// Woken reports whether Wake was called since it last did.
func (t *Timer) Woken() bool { return t.woken.Load() && t.woken.Swap(false) }

// fire is what a batch does for each of its Timers.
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
