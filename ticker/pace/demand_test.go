package pace

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// stallingClock ends its next sleep late.
type stallingClock struct {
	*ticker.SimClock
	late time.Duration
}

func (c *stallingClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	c.SimClock.SleepUntil(t.Add(c.late), wake)
	c.late = 0
}

// burst calls Wait until one has to sleep, and returns how many did not.
func burst(t *testing.T, p *Pacer, n int) (count int) {
	for begin := p.clock.Now(); ; count++ {
		testenv.Check(t, p.Wait(t.Context(), n))
		if p.clock.Now() != begin {
			return count
		}
	}
}

func TestStallsAreMadeUpAndPausesAreNot(t *testing.T) {
	for name, tt := range map[string]struct {
		stall, absence time.Duration
		burst          int
		lost           Lost
	}{
		"stall":                 {stall: 200 * ms, burst: 200},
		"stall past the bound":  {stall: 800 * ms, burst: 500, lost: Lost{GivenUp: 300 * ms}},
		"short absence":         {absence: 8 * ms, burst: 8},
		"pause":                 {absence: 30 * ms, burst: 1, lost: Lost{Idle: 29 * ms}},
		"absence among stalls":  {stall: 50 * ms, absence: 80 * ms, burst: 130},
		"pause after one stall": {stall: 50 * ms, absence: time.Second, burst: 1, lost: Lost{GivenUp: 49 * ms, Idle: time.Second}},
	} {
		clock := &stallingClock{ticker.NewSimClock(0), tt.stall}
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
		testenv.Check(t, p.Wait(t.Context(), 1))
		due := testenv.Must(p.WaitDue(t.Context(), 1))
		if due.Sub(0) != ms+max(tt.stall-500*ms, 0) {
			t.Errorf("%s: due at %d", name, due)
		}
		clock.Spend(tt.absence)
		got := burst(t, p, 1)
		if got != tt.burst || p.Lost() != tt.lost {
			t.Errorf("%s: a burst of %d, and lost %+v", name, got, p.Lost())
		}
	}
}

func TestPacketsAreEvenAfterAPause(t *testing.T) {
	p, clock := simulated(Config{Rate: BitsPerSecond(100e6)})
	burst(t, p, 1400)
	clock.Spend(time.Second)
	begin := clock.Now()
	for i := range time.Duration(100) {
		testenv.Check(t, p.Wait(t.Context(), 1400))
		if clock.Now().Sub(begin) != i*112*time.Microsecond {
			t.Fatalf("packet %d went after %v", i, clock.Now().Sub(begin))
		}
	}
}

func TestUnevenWorkCostsNoRate(t *testing.T) {
	p, clock := simulated(Config{Rate: ticker.PerSecond(1000)})
	for i := range 3001 {
		clock.Spend([]time.Duration{0, 0, 2500 * time.Microsecond}[i%3])
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	if clock.Now().Sub(3e9).Abs() > 2*ms || p.Lost() != (Lost{}) {
		t.Errorf("took %d ns, and lost %+v", clock.Now(), p.Lost())
	}
}

func TestUnevenWorkCostsNoRateAtALowRate(t *testing.T) {
	p, clock := simulated(Config{Rate: ticker.PerSecond(100)})
	for i := range 301 {
		clock.Spend([]time.Duration{0, 0, 24 * ms}[i%3])
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	if clock.Now().Sub(3e9).Abs() > 20*ms {
		t.Errorf("took %d ns, and lost %+v", clock.Now(), p.Lost())
	}
}

func TestASlowCallerSavesNothing(t *testing.T) {
	p, clock := simulated(Config{Rate: ticker.PerSecond(1000)})
	burst(t, p, 1)
	for range 1000 {
		clock.Spend(3 * ms)
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	got := burst(t, p, 1)
	if got != 0 {
		t.Errorf("a burst of %d", got)
	}
}

func TestPollingWithAllowGetsTheRate(t *testing.T) {
	p, clock := simulated(Config{Rate: ticker.PerSecond(1000)})
	drain := func() (count int) {
		for testenv.Must(p.Allow(1)) {
			count++
		}
		return count
	}
	count := drain()
	for range 50 {
		clock.Spend(20 * ms)
		count += drain()
	}
	clock.Spend(time.Second)
	after := drain()
	if count != 1001 || after != 1 {
		t.Errorf("%d in a second, and %d after a pause", count, after)
	}
}

func TestACancelledWaitEarnsNoBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(100)}))
		testenv.Check(t, p.Wait(t.Context(), 1))
		ctx, cancel := context.WithTimeout(t.Context(), ms)
		defer cancel()
		wantError(t, p.Wait(ctx, 1), "deadline")
		time.Sleep(time.Second)
		got := burst(t, p, 1)
		if got != 1 {
			t.Errorf("a burst of %d", got)
		}
	})
}

func TestAPacerFromOutsideWorksInABubble(t *testing.T) {
	for _, coarse := range []bool{false, true} {
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(100), Coarse: coarse}))
		begin := rt.Now()
		synctest.Test(t, func(t *testing.T) {
			testenv.Check(t, p.Wait(t.Context(), 1))
			testenv.Check(t, p.Wait(t.Context(), 1))
		})
		took := rt.Now().Sub(begin)
		if took < 10*ms {
			t.Errorf("took %v", took)
		}
	}
}

func TestStepDrivesAPacer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := ticker.NewSteppedClock(0)
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(100), Clock: clock}))
		var calls atomic.Int64
		go func() {
			for calls.Load() < 150 && p.Wait(t.Context(), 1) == nil {
				calls.Add(1)
			}
		}()
		for i, want := range []int64{101, 150} {
			clock.Step(time.Second)
			if calls.Load() != want || clock.Now() != rt.Time(i+1)*1e9 {
				t.Errorf("%d calls at %d", calls.Load(), clock.Now())
			}
		}
	})
}

func TestPacersShareASimulatedClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := ticker.NewSimClock(0)
		c := Config{Rate: ticker.PerSecond(100), Clock: clock}
		var group sync.WaitGroup
		for _, p := range []*Pacer{testenv.Must(New(c)), testenv.Must(New(c))} {
			group.Go(func() {
				for range 101 {
					_ = p.Wait(t.Context(), 1)
				}
			})
		}
		group.Wait()
		if clock.Now() != 1e9 {
			t.Errorf("took %d ns", clock.Now())
		}
	})
}

func TestNilPacer(t *testing.T) {
	for _, p := range []*Pacer{nil, {}} {
		wantError(t, p.Wait(t.Context(), 1), "pacer is nil")
		wantError(t, p.SetRate(ticker.PerSecond(1)), "pacer is nil")
		_, err := p.Allow(1)
		wantError(t, err, "pacer is nil")
	}
}

func TestShortPausesBetweenFramesEarnFewBursts(t *testing.T) {
	const frames, packets = 1000, 20
	for _, period := range []time.Duration{5 * ms, 10 * ms} {
		p, clock := simulated(Config{Rate: BitsPerSecond(100e6)})
		bursts := 0
		for range frames {
			begin := clock.Now()
			for range packets {
				testenv.Check(t, p.Wait(t.Context(), 1400))
			}
			took := clock.Now().Sub(begin)
			if took < 2*ms {
				bursts++
			}
			clock.Spend(period - took)
		}
		if bursts > frames/40 {
			t.Errorf("%d of %d frames, %v apart, left in a burst", bursts, frames, period)
		}
	}
}

func TestCoarseRefusesAMakeUpThatWouldCostRate(t *testing.T) {
	_, err := New(Config{Rate: ticker.PerSecond(20_000), Coarse: true, MakeUp: 200 * time.Microsecond})
	wantError(t, err, "MakeUp below 2ms")
}
