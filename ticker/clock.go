package ticker

import (
	"time"

	"github.com/takt/takt/rt"
)

// A Clock tells the time and waits for it. Its methods are safe for concurrent use.
type Clock interface {
	Now() rt.Time
	// SleepUntil returns when the clock reads t, or on receiving from wake.
	SleepUntil(t rt.Time, wake <-chan struct{})
}

// Monotonic is CLOCK_MONOTONIC, which is never stepped and stands still in suspend.
const Monotonic = kernelClock(rt.Monotonic)

type kernelClock rt.Clock

func (c kernelClock) Now() rt.Time { return rt.Clock(c).Now() }

// SleepUntil holds no thread until its last two milliseconds, which it cannot
// cut short. A Loop does not use it, but waits on a thread of its own.
func (c kernelClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	const lastStretch = 2 * time.Millisecond // Go's timers can be 1 ms late
	for left := t.Sub(c.Now()); left > lastStretch; left = t.Sub(c.Now()) {
		if !sleep(min(left-lastStretch, time.Second), wake) { // looking for steps each second
			return
		}
	}
	_ = rt.Clock(c).SleepUntil(t) // fails only on a clock that Now could not read
}

// sleep waits on a Go timer, and reports whether it ran to the end.
func sleep(d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-wake:
		return false
	}
}
