package engine

import (
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
)

const (
	// A wait longer than twice lastStretch spends all but that in the poller,
	// which follows the loop's own clock through suspend and steps.
	lastStretch = 1_000_000
	// A long tail spins in syscall state, where it holds up no collection, until
	// this long before its end: the way out may have to wake a runtime thread.
	lastSpin = 40_000
	// A tail looks at descriptors until this long before its end.
	lastPoll = 2_000
	// A loop too busy to wait looks at them this often.
	pollEvery = 20_000
)

// A Waiter waits for deadlines and descriptors on behalf of a goroutine that runs
// Go code in between. That goroutine must stay locked to its thread.
type Waiter struct {
	clock   rt.Clock
	offset  int64 // of clock, from the monotonic one
	tail    Tail
	sleeper sleeper
	poller  poller
	renewal renewal

	watching int
	polled   int64 // when it last looked at the descriptors

	// While only the tail is left of a wait: its deadline, and when that is on the monotonic clock.
	due rt.Time
	end int64

	// Woke is when the last sleep ended, on the Waiter's clock.
	Woke rt.Time
}

// NewWaiter returns a Waiter for the calling thread.
func NewWaiter(clock rt.Clock, spin int64, sparePs bool) (*Waiter, error) {
	w := &Waiter{clock: clock, tail: NewTail(spin), Woke: clock.Now()}
	w.renewal.spare = sparePs
	w.sleeper.bind()
	if err := w.poller.open(clock); err != nil {
		return nil, err
	}
	w.renewal.open()
	return w, nil
}

// Close releases the Waiter's descriptors and goroutines.
func (w *Waiter) Close() error {
	w.renewal.close()
	return w.poller.close()
}

// Wake ends the current Wait, or else the next. Any goroutine may call it.
func (w *Waiter) Wake() {
	if w.sleeper.wake() == polling {
		w.poller.ring()
	}
}

// Poll looks for readable descriptors without waiting, unless that was just done.
// It reports whether there are any.
func (w *Waiter) Poll() bool {
	if nanotime()-w.polled > pollEvery {
		w.polled = w.poller.poll()
	}
	return w.poller.ready()
}

// Wait returns at due on the Waiter's clock, or earlier: when woken, when a
// descriptor is readable, and between the parts of a wait, which takes the caller
// through its code once more and so warms the caches. It returns the time at which
// it last looked at the descriptors.
func (w *Waiter) Wait(due rt.Time) rt.Time {
	defer w.sleeper.rearm()
	if end := w.end; end != 0 {
		if w.end = 0; due == w.due {
			return rt.Time(w.spin(end) + w.offset)
		}
	}
	// Between steps every clock runs at the monotonic clock's pace. In this order
	// of readings the offset can make a wait long, but never short.
	if w.clock != rt.Monotonic {
		w.offset = int64(w.clock.Now())
		w.offset -= nanotime()
	}
	now, end := nanotime(), grid.Sub(int64(due), w.offset)
	target, at := w.tail.Target(now, end), now
	long, watching := grid.Sub(target, now) > 2*lastStretch, w.watching > 0
	handOver := target > now && w.renewal.due(now)
	switch {
	case !long && !watching:
		at = w.sleepAndSpin(now, target, end-lastSpin, handOver)
	case !watching:
		at = w.poller.wait(&w.sleeper, target-lastStretch, w.offset, handOver)
	case target > now:
		at = w.poller.wait(&w.sleeper, target, w.offset, handOver)
		w.polled = at
	}
	if handOver {
		w.renewal.done(nanotime() - at)
	}
	if target > now {
		w.tail.Slept(now, target, at)
		if w.Woke = rt.Time(at + w.offset); w.clock != rt.Monotonic && long {
			w.Woke = w.clock.Now() // the offset may have changed
			return w.Woke
		}
	}
	if at >= target && !w.sleeper.isWoken() {
		w.due, w.end = due, end
	}
	return rt.Time(at + w.offset)
}

func (w *Waiter) spin(end int64) int64 {
	now := nanotime()
	for w.watching > 0 && now < end-lastPoll && !w.sleeper.isWoken() {
		now = w.poller.poll()
		if w.polled = now; w.poller.ready() {
			return now
		}
	}
	return w.sleeper.spin(now, end)
}

//go:nosplit
//go:norace
func (w *Waiter) sleepAndSpin(now, target, end int64, handOver bool) (woke int64) {
	if target <= now && end <= now {
		return now
	}
	if detached && handOver {
		entersyscallblock()
	} else if detached {
		entersyscall()
	}
	if target > now {
		now = w.sleeper.sleep(target)
	}
	w.sleeper.spin(now, end)
	if detached {
		exitsyscall()
	}
	return now
}
