package main

import (
	"testing"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestLocksAndStaysLocked(t *testing.T) {
	for _, ppm := range []rt.Time{-200, 0, 200} {
		calls := 0
		outside := func(t rt.Time) rt.Time { return t + 300_000 + t*ppm/1e6 }
		err := phaseLock(&ticker.Loop{Clock: ticker.NewSimClock(0)}, outside, func(offset time.Duration) error {
			calls++
			if calls > 500 && offset.Abs() > 10 {
				t.Fatalf("%d ppm: call %d is off by %v", ppm, calls, offset)
			}
			if calls == 60_000 {
				return ticker.Stop
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
