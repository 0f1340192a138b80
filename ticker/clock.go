package ticker

import (
	"errors"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/rt"
)

// A Clock tells the time and waits for it. Its methods are safe for concurrent use.
type Clock interface {
	// Now returns the clock's current time.
	Now() rt.Time
	// SleepUntil returns when the clock reads t, or on receiving from wake.
	SleepUntil(t rt.Time, wake <-chan struct{})
}

// The kernel's clocks. On each, deadlines are multiples of the period counted from
// that clock's zero, so machines whose Realtime or TAI agrees tick together.
//
// When a clock is stepped forward, the deadlines that it skips are missed. When it is set back, tasks go on from the new time, and
// Tick.Index keeps rising. But if it is set back by less than about a period, the tasks wait for the clock to catch up, so that no
// deadline is served twice.
const (
	Monotonic = kernelClock(rt.Monotonic) // CLOCK_MONOTONIC: never stepped, and stands still during a suspend
	Boot      = kernelClock(rt.Boot)      // CLOCK_BOOTTIME: like Monotonic, but also counts the time in suspend
	Realtime  = kernelClock(rt.Realtime)  // CLOCK_REALTIME: UTC
	TAI       = kernelClock(rt.TAI)       // CLOCK_TAI: has no leap seconds, and is the time that PTP distributes
)

// GoTimers is the clock of package time, in nanoseconds since 1970. Its sleeps are precise to about a millisecond. Inside a
// [testing/synctest] bubble it is the bubble's virtual time, and its sleeps are exact.
const GoTimers = goClock(0)

var errBubble = errors.New("ticker: the kernel's clocks do not follow the time of a testing/synctest bubble; " +
	"make the Loop inside the bubble, and leave its Clock nil")

type goClock int

// epoch is when the package was initialised. GoTimers reads epoch's wall time, plus the monotonic time since epoch.
var epoch = time.Now()

func (goClock) Now() rt.Time { return rt.Time(epoch.UnixNano()).Add(time.Since(epoch)) }

func (c goClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	if t == grid.Never { // a bubble would jump to the end of time
		<-wake
		return
	}
	sleep(t.Sub(c.Now()), wake)
}

type kernelClock rt.Clock

func (c kernelClock) Now() rt.Time { return rt.Clock(c).Now() }

// SleepUntil waits on Go's timers until 2 ms before t. It then blocks its thread until t, and ignores wake meanwhile. A Loop does
// not use SleepUntil, but waits on a thread of its own.
func (c kernelClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	const finalSleep = 2 * time.Millisecond // Go's timers can be 1 ms late
	for left := t.Sub(c.Now()); left > finalSleep; left = t.Sub(c.Now()) {
		if !sleep(min(left-finalSleep, time.Second), wake) { // check for a clock step every second
			return
		}
	}
	_ = rt.Clock(c).SleepUntil(t) // fails only on a clock that Now could not read
}

// sleep waits for d on a Go timer. It returns false if it received from wake first.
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
