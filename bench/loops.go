package main

import (
	"context"
	"sort"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A tickCounter counts a loop's calls during a measurement window. The window opens at the first call.
type tickCounter struct {
	window, period time.Duration
	first, last    rt.Time       // the times of the first and the latest call
	calls          int64         // the number of calls within the window
	longestGap     time.Duration // the longest time between two successive calls
	stalls         []int64       // for each gap between calls that skipped deadlines, how many it skipped
	onCall         func()        // an optional function that runs in every call
}

// call records one call of the loop, and reports whether the window is still open.
func (t *tickCounter) call() (open bool) {
	now := rt.Now()
	if t.onCall != nil {
		t.onCall()
	}
	if t.calls == 0 {
		t.first = now
		t.last = now
	}
	skipped := int64((now.Sub(t.last)+t.period/2)/t.period) - 1
	if skipped > 0 {
		t.stalls = append(t.stalls, skipped)
	}
	t.longestGap = max(t.longestGap, now.Sub(t.last))
	t.last = now
	if now.Sub(t.first) >= t.window {
		return false
	}
	t.calls++
	return true
}

// newTickCounter returns a counter whose calls do not allocate.
func newTickCounter(window, period time.Duration) *tickCounter {
	return &tickCounter{window: window, period: period, stalls: make([]int64, 0, window/period+1)}
}

// p99 returns the 99th percentile of how long a deadline waited for the next call, in whole periods.
func (t *tickCounter) p99() time.Duration {
	allowed := int64(t.window/t.period) / 100
	periods := sort.Search(int(t.longestGap/t.period)+1, func(wait int) bool {
		var longer int64
		for _, skipped := range t.stalls {
			longer += max(0, skipped-int64(wait))
		}
		return longer <= allowed
	})
	return time.Duration(periods) * t.period
}

func (t *tickCounter) figures() figures {
	return figures{
		"missed":        missedShare(t.calls, t.window, t.period),
		"p99":           float64(t.p99()),
		"longest stall": float64(t.longestGap - t.period),
	}
}

// task returns a task that calls t.call at t.period, and stops the loop when the window has closed.
func (t *tickCounter) task() ticker.Task {
	return ticker.Task{Rate: ticker.Every(t.period), Do: func(ticker.Tick) error {
		if !t.call() {
			return ticker.Stop
		}
		return nil
	}}
}

// A periodicLoop calls t.call every t.period, until t.call returns false.
type periodicLoop func(t *tickCounter) error

// measureAt returns a function that measures the ticks which p misses at period.
func (p periodicLoop) measureAt(period time.Duration) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		t := newTickCounter(d, period)
		err := p(t)
		return t.figures(), err
	}
}

// taktLoop returns a periodicLoop that runs on a ticker.Loop with the given Spin and Thread.
func taktLoop(spin time.Duration, thread rt.Config) periodicLoop {
	return func(t *tickCounter) error {
		loop := ticker.Loop{Spin: spin, Thread: thread}
		if _, err := loop.Add(t.task()); err != nil {
			return err
		}
		return loop.Run(context.Background())
	}
}

var (
	zeroLoop      = taktLoop(0, rt.Config{}) // the zero value of ticker.Loop, with no settings
	exclusiveLoop = taktLoop(ticker.SpinAuto, rt.Config{Exclusive: true})
	realTimeLoop  = taktLoop(ticker.SpinAuto, rt.Config{Priority: priority})
)

var timeTicker periodicLoop = func(t *tickCounter) error {
	ticks := time.NewTicker(t.period)
	defer ticks.Stop()
	for range ticks.C {
		if !t.call() {
			break
		}
	}
	return nil
}

// lockedLoop is the loop that a careful programmer would write without a ticker: a locked thread with the minimum timer slack,
// absolute sleeps and a final 20 µs busy-wait.
var lockedLoop periodicLoop = func(t *tickCounter) error {
	undo, err := rt.LockThread(rt.Config{Slice: -1})
	if err != nil {
		return err
	}
	const tail = 20_000 // ns
	for t.call() {
		due := (rt.Now()/rt.Time(t.period) + 1) * rt.Time(t.period)
		if err := rt.Monotonic.SleepUntil(due - tail); err != nil {
			return err
		}
		for rt.Now() < due { // spin
		}
	}
	return undo()
}
