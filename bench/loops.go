package main

import (
	"context"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A tally counts the calls within a window that opens with the first.
type tally struct {
	window, period time.Duration
	first, last    rt.Time
	calls          int64
	longest        time.Duration // between two calls
}

// call counts one call, or reports that the window has closed.
func (t *tally) call() (open bool) {
	now := rt.Now()
	if t.calls == 0 {
		t.first = now
		t.last = now
	}
	t.longest = max(t.longest, now.Sub(t.last))
	t.last = now
	if now.Sub(t.first) >= t.window {
		return false
	}
	t.calls++
	return true
}

// A periodic is a way to call t.call every t.period, until it returns false.
type periodic func(t *tally) error

// at measures the ticks that p misses.
func (p periodic) at(period time.Duration) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		t := tally{window: d, period: period}
		err := p(&t)
		return figures{"missed": missedShare(t.calls, d, period), "longest stall": float64(t.longest - period)}, err
	}
}

func taktLoop(spin time.Duration, thread rt.Config) periodic {
	return func(t *tally) error {
		loop := ticker.Loop{Spin: spin, Thread: thread}
		_, err := loop.Add(ticker.Task{Rate: ticker.Every(t.period), Do: func(ticker.Tick) error {
			if !t.call() {
				return ticker.Stop
			}
			return nil
		}})
		if err != nil {
			return err
		}
		return loop.Run(context.Background())
	}
}

var (
	zeroLoop      = taktLoop(0, rt.Config{})
	exclusiveLoop = taktLoop(ticker.SpinAuto, rt.Config{Exclusive: true})
	realTimeLoop  = taktLoop(ticker.SpinAuto, rt.Config{Priority: priority})
)

var timeTicker periodic = func(t *tally) error {
	ticks := time.NewTicker(t.period)
	defer ticks.Stop()
	for range ticks.C {
		if !t.call() {
			break
		}
	}
	return nil
}

// lockedLoop is what a careful programmer writes: a locked thread with the least
// timer slack, absolute sleeps and a tail of 20 µs.
var lockedLoop periodic = func(t *tally) error {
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
