package wait

import (
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/rt"
)

// All in nanoseconds.
const (
	// A wait over this long blocks in the poller, which follows the loop's clock through suspend and clock steps.
	longWait = 2_000_000
	// It wakes this long before its tail, which halves the lateness of a cold CPU. The runtime's
	// monitor polls for as long as that lasts, so a longer stretch would cost an idle program dearly.
	finalSleep = 200_000
	// A long tail spins in syscall state, where it holds up no collection, until
	// this long before its end: the way out may have to wake a runtime thread.
	syscallExitLead = 40_000
	// A tail looks at descriptors until this long before its end.
	lastPollLead = 2_000
	// A loop too busy to wait looks at them this often.
	pollInterval = 20_000
)

// A Waiter waits for deadlines and descriptors on behalf of a goroutine that runs
// Go code in between. That goroutine must stay locked to its thread.
type Waiter struct {
	clock   rt.Clock
	offset  int64 // of clock, from the monotonic one
	tail    Tail
	sleeper Sleeper
	poller  poller
	handoff handoff

	sleptToTarget bool // the last sleep lasted until its target
	watchCount    int
	polledAt      int64 // when it last looked at the descriptors

	// Between the sleep and the tail of a wait, end is not 0.
	due rt.Time // the deadline
	end int64   // the same instant on the monotonic clock

	// Woke is when the last sleep ended, on the Waiter's clock.
	Woke rt.Time
}

// NewWaiter returns a Waiter for the calling thread.
func NewWaiter(clock rt.Clock, spin int64) (*Waiter, error) {
	w := &Waiter{clock: clock, tail: NewTail(spin), Woke: clock.Now()}
	w.sleeper.Bind()
	if err := w.poller.open(clock); err != nil {
		return nil, err
	}
	w.handoff.open()
	return w, nil
}

// Close releases the Waiter's descriptors and goroutines.
func (w *Waiter) Close() error {
	w.handoff.close()
	return w.poller.close()
}

// Wake ends the current Wait, or else the next. Any goroutine may call it.
func (w *Waiter) Wake() {
	if w.sleeper.wake() == polling {
		w.poller.wake()
	}
}

// Poll looks for readable descriptors without waiting, unless that was just done.
// It reports whether there are any.
func (w *Waiter) Poll() bool {
	if nosplit.Now()-w.polledAt > pollInterval {
		w.polledAt = w.poller.poll()
	}
	return w.poller.ready()
}

// Wait returns at due on the Waiter's clock, or earlier: when woken, when a
// descriptor is readable, and between the parts of a wait. It returns the time at
// which it last looked at the descriptors.
//
// One wait takes several calls with the same deadline, and each call does one part.
// That takes the caller through its own code just before the deadline, which warms
// the caches. The target is the time at which the tail begins.
//
//	      +--------------------------------------------------+
//	      v                                                  |
//	SLEEP (w.end == 0)                                       |
//	  watching:  epoll until the target                      |
//	  long:      epoll until lastStretch before the target   |
//	  otherwise: clock_nanosleep until the target, then      |
//	             spin until lastSpin before the deadline     |
//	      |                 |                                |
//	      | target reached  +-- woken, or before the target -+
//	      v                                                  |
//	TAIL (w.end != 0)                                        |
//	  spin until the deadline, a wake or a readable          |
//	  descriptor; skipped if the deadline has changed -------+
func (w *Waiter) Wait(due rt.Time) rt.Time {
	defer w.sleeper.Rearm()
	tailEnd := w.end
	w.end = 0
	if tailEnd != 0 && due == w.due {
		return rt.Time(w.spin(tailEnd) + w.offset)
	}
	// Unless it is stepped, every clock runs at the monotonic clock's pace. Reading the loop's
	// clock first makes the offset err on the low side, so a wait can be long but never short.
	if w.clock != rt.Monotonic {
		w.offset = int64(w.clock.Now())
		w.offset -= nosplit.Now()
	}
	now := nosplit.Now()
	end := grid.Sub(int64(due), w.offset)
	target := w.tail.Target(now, end)
	at := now
	long := grid.Sub(target, now) > longWait
	watching := w.watchCount > 0
	handOver := target > now && w.handoff.due(w.expectedSleepEnd(now, target))
	spunUntil := now
	switch {
	case !long && !watching:
		spunUntil = end - syscallExitLead
		at = w.sleepAndSpin(now, target, spunUntil, handOver)
	case !watching:
		at = w.poller.wait(&w.sleeper, target-finalSleep, w.offset, handOver)
	case target > now:
		at = w.poller.wait(&w.sleeper, target, w.offset, handOver)
		w.polledAt = at
	}
	if handOver {
		back := nosplit.Now()
		w.handoff.done(back, back-max(at, spunUntil))
	}
	if target > now {
		w.sleptToTarget = at >= target
		w.tail.Slept(now, target, at)
		w.Woke = rt.Time(at + w.offset)
		if w.clock != rt.Monotonic && long {
			w.Woke = w.clock.Now() // the offset may have changed
			return w.Woke
		}
	}
	if at >= target && !w.sleeper.Woken() {
		w.due = due
		w.end = end
	}
	return rt.Time(at + w.offset)
}

// expectedSleepEnd returns the time until which a sleep can be counted on to last. One that follows an early wake may end at once too.
func (w *Waiter) expectedSleepEnd(now, target int64) int64 {
	if w.sleptToTarget {
		return target
	}
	return now
}

// spin is the tail of a wait. It polls the clock, and any descriptors, until end.
func (w *Waiter) spin(end int64) int64 {
	now := nosplit.Now()
	for w.watchCount > 0 && now < end-lastPollLead && !w.sleeper.Woken() {
		now = w.poller.poll()
		w.polledAt = now
		if w.poller.ready() {
			return now
		}
	}
	return w.sleeper.Spin(now, end)
}

// sleepAndSpin sleeps until target and spins until end, in syscall state. It returns when the sleep ended.
//
//go:nosplit
//go:norace
func (w *Waiter) sleepAndSpin(now, target, end int64, handOver bool) (woke int64) {
	if target <= now && end <= now {
		return now
	}
	if handOver {
		nosplit.HandOver()
	} else {
		nosplit.Enter()
	}
	if target > now {
		now = w.sleeper.Sleep(target)
	}
	w.sleeper.Spin(now, end)
	nosplit.Exit()
	return now
}
