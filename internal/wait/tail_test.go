package wait

import (
	"math/rand/v2"
	"testing"
)

// cycles drives a tail on simulated time, and returns the share of cycles that
// started late and the share of time asked for as sleep.
func cycles(period, work int64, wake func() int64) (late, asleep float64) {
	const n = 20000
	tail, now := NewTail(SpinAuto), int64(1)
	for range n {
		due := (now/period + 1) * period
		target := tail.Target(now, due)
		if target > now {
			asleep += float64(target - now)
			woke := target + wake()
			tail.Slept(now, target, woke)
			now = woke
		}
		if now > due {
			late++
		}
		now = max(now, due) + work
	}
	return late / n, asleep / float64(now)
}

func TestAutoTail(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, tt := range []struct {
		name               string
		period, work, wake int64
		maxLate, minAsleep float64
	}{
		{"covers the wake", 50e3, 0, 10e3, 0.01, 0.5},
		{"spends little at a long period", 1e6, 0, 10e3, 0.01, 0.97},
		{"follows a slow machine", 1e6, 0, 150e3, 0.01, 0.6},
		{"fits beside long work", 1e6, 700e3, 20e3, 0.01, 0.2},
		{"gives up precision before sleep", 50e3, 0, 35e3, 1, 0.125},
	} {
		late, asleep := cycles(tt.period, tt.work, func() int64 { return tt.wake + r.Int64N(tt.wake/2) })
		if late > tt.maxLate || asleep < tt.minAsleep {
			t.Errorf("%s: %.3f late, %.3f asleep", tt.name, late, asleep)
		}
	}
}

func TestAFixedTailDoesNotAdapt(t *testing.T) {
	tail := NewTail(5_000)
	tail.Slept(1, 100_000, 900_000)
	target := tail.Target(1e6, 2e6)
	if target != 1_995_000 || !tail.Fixed() {
		t.Errorf("the target is %d; fixed: %v", target, tail.Fixed())
	}
}
