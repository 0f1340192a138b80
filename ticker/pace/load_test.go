package pace

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/ticker"
)

// dueTimes returns the times of a load's turns up to end, in seconds.
func dueTimes(t *testing.T, c LoadConfig, end time.Duration) (times []float64) {
	c.Clock = ticker.NewSimClock(0)
	load := testenv.Must(NewLoad(c))
	for {
		due, err := load.Next(t.Context())
		if errors.Is(err, ErrLoadEnded) || due.Sub(0) > end {
			return times
		}
		if err != nil || load.Since(due) != 0 {
			t.Fatalf("%v, %v late", err, load.Since(due))
		}
		times = append(times, due.Sub(0).Seconds())
	}
}

func TestLateCallersMoveNoTurn(t *testing.T) {
	clock := ticker.NewSimClock(7)
	rate := ticker.PerSecond(30)
	load := testenv.Must(NewLoad(LoadConfig{Rate: rate, Clock: clock}))
	for i := range int64(100) {
		due := testenv.Must(load.Next(t.Context()))
		if due.Sub(7) != rate.Offset(i) {
			t.Fatalf("turn %d was due at %d", i, due)
		}
		clock.Spend(time.Minute)
	}
}

func TestRampsFollowTheIntegralOfTheRate(t *testing.T) {
	for _, tt := range []struct{ from, to int64 }{{0, 100}, {20, 100}, {100, 20}, {50, 50}, {100, 0}} {
		c := LoadConfig{From: ticker.PerSecond(tt.from), Rate: ticker.PerSecond(tt.to), Ramp: 10 * time.Second}
		times := dueTimes(t, c, 12*time.Second)
		from, to := float64(tt.from), float64(tt.to)
		want := 5*(from+to) + 2*to
		if math.Abs(float64(len(times))-want) > 1 {
			t.Errorf("%+v: %d turns, want %v", tt, len(times), want)
		}
		for i, at := range times {
			in := min(at, 10)
			integral := from*in + (to-from)*in*in/20 + to*(at-in)
			if math.Abs(integral-float64(i)) > 1e-6 {
				t.Fatalf("%+v: turn %d is at %v s", tt, i, at)
			}
		}
	}
}

func TestPoissonGapsAreExponential(t *testing.T) {
	c := LoadConfig{Rate: ticker.PerSecond(1000), Poisson: true, Seed: 1}
	times := dueTimes(t, c, 20*time.Second)
	long := 0.0
	for i, at := range times[1:] {
		if at-times[i] > 1e-3 {
			long++
		}
	}
	n := float64(len(times))
	if math.Abs(n-20_000) > 500 || math.Abs(long/n-1/math.E) > 0.015 {
		t.Errorf("%v turns, %v of the gaps above the mean", n, long)
	}
	again := dueTimes(t, c, time.Second)
	if again[100] != times[100] {
		t.Error("the same seed gave other times")
	}
}

func TestLoadRefusals(t *testing.T) {
	rate := ticker.PerSecond(1)
	for cause, c := range map[string]LoadConfig{
		"ramp -1s is negative": {Rate: rate, Ramp: -time.Second},
		"cannot start from -1": {Rate: rate, Ramp: time.Second, From: ticker.PerSecond(-1)},
		"no Ramp":              {Rate: rate, From: rate},
		"above zero":           {Ramp: time.Second},
		"Coarse":               {Rate: rate, Coarse: true, Spin: ticker.SpinAuto},
	} {
		_, err := NewLoad(c)
		wantError(t, err, cause)
	}
}
