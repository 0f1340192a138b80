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
)

// A Waiter waits for deadlines on behalf of a goroutine that runs Go code
// between them. That goroutine must stay locked to its thread.
type Waiter struct {
	clock   rt.Clock
	tail    Tail
	sleeper sleeper
	poller  poller
	renewal renewal

	// While only the tail is left of a wait: its deadline, and when that is on the monotonic clock.
	due  rt.Time
	end  int64
	woke rt.Time
}

// NewWaiter returns a Waiter for the calling thread.
func NewWaiter(clock rt.Clock, spin int64) (*Waiter, error) {
	w := &Waiter{clock: clock, tail: NewTail(spin)}
	w.sleeper.bind()
	if err := w.poller.open(clock); err != nil {
		return nil, err
	}
	w.renewal.open()
	return w, nil
}

// Close releases the Waiter's descriptors.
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

// Wait returns at due on the Waiter's clock, or earlier: when woken, and between
// the parts of a wait, which takes the caller through its code once more and so
// warms the caches. It returns the time at which the last sleep ended.
func (w *Waiter) Wait(due rt.Time) (woke rt.Time) {
	defer w.sleeper.rearm()
	if end := w.end; end != 0 {
		if w.end = 0; due == w.due {
			w.sleeper.spin(nanotime(), end)
			return w.woke
		}
	}
	// Between steps every clock runs at the monotonic clock's pace. In this order
	// of readings the offset can make a wait long, but never short.
	offset := int64(0)
	if w.clock != rt.Monotonic {
		offset = int64(w.clock.Now())
		offset -= nanotime()
	}
	now, end := nanotime(), grid.Sub(int64(due), offset)
	target := w.tail.Target(now, end)
	if grid.Sub(target, now) > 2*lastStretch {
		at := w.poller.wait(&w.sleeper, target-lastStretch, offset)
		w.tail.Slept(now, grid.Never, at)
		return rt.Time(at + offset)
	}
	at := w.sleepAndSpin(now, target, end-lastSpin, target > now && w.renewal.due(now))
	if target > now {
		w.tail.Slept(now, target, at)
	}
	if w.woke = rt.Time(at + offset); !w.sleeper.isWoken() {
		w.due, w.end = due, end
	}
	return w.woke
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
