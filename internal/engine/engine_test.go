package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/takt/takt/internal/grid"
)

func TestStepperAgreesWithGrid(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		g := grid.Grid{N: 1 + r.Int64N(50000), Per: 1e9 + r.Int64N(1e9), Phase: r.Int64N(1e6)}
		s, now := newStepper(g), r.Int64N(1e15)
		s.seek(g, now)
		for k := g.First(now); k < g.Last(4e15); k++ {
			if s.at.ceil() != g.At(k) {
				t.Fatalf("%+v: deadline %d is %d, want %d", g, k, s.at.ceil(), g.At(k))
			}
			now = g.At(k) + r.Int64N(1<<r.IntN(55))
			k += s.skipTo(now)
			if k != g.Last(now) {
				t.Fatalf("%+v: at %d skipped to %d, want %d", g, now, k, g.Last(now))
			}
			s.at = s.plus(0)
		}
	}
}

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

func TestGuardRestsATenthOfEvery10ms(t *testing.T) {
	for _, busy := range []int64{100, 85} { // percent
		var g Guard
		var rests []int64
		for now, cpu := int64(12345), int64(0); now < 1e9; now, cpu = now+1000, cpu+10*busy {
			if now >= g.next {
				until := g.judge(now, cpu)
				if until != 0 {
					rests, now = append(rests, now), until+20e3
				}
			}
		}
		if (busy == 100) != (len(rests) > 100) || (busy < 100 && len(rests) > 0) {
			t.Fatalf("%d%% busy: %d rests", busy, len(rests))
		}
		for i := 1; i < len(rests); i++ {
			gap := rests[i] - rests[i-1]
			if gap > 9e6 {
				t.Fatalf("%d ns between rests", gap)
			}
		}
	}
}

func TestRingKeepsOrderAndAccountsForEverySample(t *testing.T) {
	const n = 100000
	ring, done := NewRing(64), make(chan struct{})
	go func() {
		defer close(done)
		for i := range int64(n) {
			ring.Push(&Sample{Late: i, Wake: None, Work: None})
		}
	}()
	taken, last := int64(0), int64(-1)
	take := func(s *Sample) {
		if s.Late <= last {
			t.Errorf("%d came after %d", s.Late, last)
		}
		taken, last = taken+1, s.Late
	}
	for taken+ring.Dropped().Cycles < n {
		ring.Drain(take)
	}
	<-done
	d := ring.Dropped()
	if taken+d.Latency.Count != n || max(last, d.Latency.Max) != n-1 {
		t.Errorf("took %d up to %d, dropped %+v", taken, last, d)
	}
}
