package wait

import (
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/nosplit"
	"github.com/takt/takt/rt"
)

// All in nanoseconds.
const (
	// A wait longer than longWait blocks in the poller, which follows the Waiter's clock through suspend and clock steps.
	longWait = 2_000_000
	// finalSleep is the length of the second of a long wait's two sleeps. The wait leaves the poller that long before its tail (the
	// final busy-wait) begins, and sleeps again, which halves the lateness of a cold CPU. The runtime's sysmon thread keeps waking
	// during the second sleep, so a longer finalSleep would cost an idle program much CPU time.
	finalSleep = 200_000
	// syscallExitLead is how long before the deadline a tail leaves syscall state (see package nosplit). Until then it spins in that
	// state, where it delays no garbage collection. It leaves early because leaving may have to wake a runtime thread.
	syscallExitLead = 40_000
	// lastPollLead is how long before the deadline a tail stops polling descriptors.
	lastPollLead = 2_000
	// pollInterval is how often a caller that is too busy to wait polls descriptors.
	pollInterval = 20_000
)

// A Waiter waits for deadlines and descriptors on behalf of a goroutine that runs
// Go code in between. That goroutine must stay locked to its thread.
type Waiter struct {
	clock   rt.Clock
	offset  int64 // the time on clock minus the time on the monotonic clock, in ns
	tail    Tail
	sleeper Sleeper
	poller  poller
	handoff handoff

	sleptToTarget bool  // the last sleep lasted until its target, the time at which the tail begins
	watchCount    int   // how many Watches have been added and not removed
	polledAt      int64 // when the descriptors were last polled

	// Wait sets these when a sleep has reached its target, so that the next call spins for the tail.
	due rt.Time // the deadline, on clock
	end int64   // the deadline on the monotonic clock; 0 if no tail is pending

	// Woke is when the last sleep ended, on the Waiter's clock.
	Woke rt.Time
}

// NewWaiter returns a Waiter on clock for the calling thread. spin is the length of its [Tail] in ns, or SpinAuto.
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

// Wake ends the current Wait or, if there is none, the next. Any goroutine may call it.
func (w *Waiter) Wake() {
	if w.sleeper.wake() == polling {
		w.poller.wake()
	}
}

// Poll reports whether any descriptor is readable, without waiting. It asks the kernel at most once in each pollInterval.
func (w *Waiter) Poll() bool {
	if nosplit.Now()-w.polledAt > pollInterval {
		w.polledAt = w.poller.poll()
	}
	return w.poller.ready()
}

// Wait blocks until due, on the Waiter's clock. It returns earlier after a call of Wake, when a
// descriptor is readable, and between the steps of a wait. It returns the time at
// which it last polled the descriptors.
//
// One wait takes several calls with the same deadline, and each call does one step: a sleep, or
// the tail (the final busy-wait). So the caller runs its own code just before the deadline, which warms
// the caches. The target is the time at which the tail begins.
//
//	      +--------------------------------------------------+
//	      v                                                  |
//	SLEEP (w.end == 0)                                       |
//	  watching:  epoll until the target                      |
//	  long:      epoll until finalSleep before the target    |
//	  otherwise: clock_nanosleep until the target, then      |
//	             spin until syscallExitLead before due       |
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
	// Unless it is stepped, every clock runs at the monotonic clock's rate. Reading the Waiter's
	// clock first makes the offset err on the low side, so a wait can end late but never early.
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

// expectedSleepEnd returns target if the previous sleep lasted until its own target, and otherwise now:
// a sleep that follows an early wake may end at once too.
func (w *Waiter) expectedSleepEnd(now, target int64) int64 {
	if w.sleptToTarget {
		return target
	}
	return now
}

// spin is the tail of a wait. It busy-waits until end, polls any descriptors meanwhile, and returns the current time.
// It returns early after a call of Wake, or when a descriptor is readable.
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

// sleepAndSpin sleeps until target and spins until end, in syscall state. It returns the time at which the sleep ended.
// If handOver is true, the thread gives up its P at once (see [handoff]).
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
