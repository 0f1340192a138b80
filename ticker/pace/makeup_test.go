package pace

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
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

// countImmediateWaits calls Wait until one has to sleep, and returns how many did not.
func countImmediateWaits(t *testing.T, p *Pacer, n int) (count int) {
	for begin := p.clock.Now(); ; count++ {
		testenv.Check(t, p.Wait(t.Context(), n))
		if p.clock.Now() != begin {
			return count
		}
	}
}

func TestStallsAreMadeUpAndPausesAreNot(t *testing.T) {
	for name, tt := range map[string]struct {
		stall, idle time.Duration
		burst       int
		lost        Lost
	}{
		"stall":                     {stall: 200 * ms, burst: 200},
		"stall past the bound":      {stall: 800 * ms, burst: 500, lost: Lost{GivenUp: 300 * ms}},
		"idle time within the turn": {idle: ms, burst: 1},
		"short pause":               {idle: 3 * ms, burst: 1, lost: Lost{Idle: 2 * ms}},
		"short pause after a stall": {stall: 50 * ms, idle: 6 * ms, burst: 51, lost: Lost{Idle: 5 * ms}},
		"long pause after a stall":  {stall: 50 * ms, idle: 7 * ms, burst: 1, lost: Lost{GivenUp: 50 * ms, Idle: 6 * ms}},
	} {
		clock := &stallingClock{ticker.NewSimClock(0), tt.stall}
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
		testenv.Check(t, p.Wait(t.Context(), 1))
		due := testenv.Must(p.WaitDue(t.Context(), 1))
		if due.Sub(0) != ms+max(tt.stall-500*ms, 0) {
			t.Errorf("%s: due at %d", name, due)
		}
		clock.Spend(tt.idle)
		got := countImmediateWaits(t, p, 1)
		if got != tt.burst || p.Lost() != tt.lost {
			t.Errorf("%s: a burst of %d, and lost %+v", name, got, p.Lost())
		}
	}
}

func TestPacketsAreEvenAfterAPause(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: BitsPerSecond(100e6)})
	countImmediateWaits(t, p, 1400)
	clock.Spend(time.Second)
	begin := clock.Now()
	for i := range time.Duration(100) {
		testenv.Check(t, p.Wait(t.Context(), 1400))
		if clock.Now().Sub(begin) != i*112*time.Microsecond {
			t.Fatalf("packet %d went after %v", i, clock.Now().Sub(begin))
		}
	}
}

func TestASlowCallerSavesNothing(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1000)})
	countImmediateWaits(t, p, 1)
	for range 1000 {
		clock.Spend(3 * ms)
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	got := countImmediateWaits(t, p, 1)
	if got != 0 {
		t.Errorf("a burst of %d", got)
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
		got := countImmediateWaits(t, p, 1)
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

func TestCoarseRefusesAMakeUpThatWouldCostRate(t *testing.T) {
	_, err := New(Config{Rate: ticker.PerSecond(20_000), Coarse: true, MakeUp: 200 * time.Microsecond})
	wantError(t, err, "MakeUp below 2ms")
}

func TestAPauseAfterAStallIsNotMadeUp(t *testing.T) {
	clock := &stallingClock{ticker.NewSimClock(0), 100 * ms}
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
	for clock.Now().Sub(0) < 200*ms {
		countImmediateWaits(t, p, 1)
	}
	for _, pause := range []time.Duration{3 * ms, 50 * ms} {
		clock.Spend(pause)
		got := countImmediateWaits(t, p, 1)
		if got != 1 {
			t.Errorf("a burst of %d after %v", got, pause)
		}
	}
}

func TestACallerBelowTheRateDoesNotKeepAnOldStall(t *testing.T) {
	clock := &stallingClock{ticker.NewSimClock(0), 400 * ms}
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
	countImmediateWaits(t, p, 1)
	for range 10 {
		clock.Spend(2 * ms)
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	got := countImmediateWaits(t, p, 1)
	if got != 0 {
		t.Errorf("a burst of %d", got)
	}
}

func TestRefusedCallsCountIdleTimeOnlyOnce(t *testing.T) {
	clock := &stallingClock{ticker.NewSimClock(0), 50 * ms}
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
	paused := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
	paused.Pause()
	countImmediateWaits(t, p, 1)
	clock.Spend(3 * ms)
	for range 10 {
		testenv.Must(Allow(1, p, paused))
		p.Tokens()
	}
	got := countImmediateWaits(t, p, 1)
	if got != 51 {
		t.Errorf("a burst of %d", got)
	}
}

func TestEveryFrameIsSpaced(t *testing.T) {
	const packets = 20
	for _, fps := range []int64{24, 30, 60, 120} {
		for _, tenths := range []int64{11, 12, 20, 30, 100} {
			rate := ticker.Rate{N: fps * packets * tenths, Per: 10 * time.Second}
			p, clock := newSimulatedPacer(Config{Rate: rate})
			for frame := range 3 * fps {
				clock.Spend(ticker.PerSecond(fps).Offset(frame) - clock.Now().Sub(0))
				begin := clock.Now()
				for range packets {
					testenv.Check(t, p.Wait(t.Context(), 1))
				}
				took := clock.Now().Sub(begin)
				if took != rate.Offset(packets-1) {
					t.Fatalf("at %v, frame %d of %d a second took %v", rate, frame, fps, took)
				}
			}
		}
	}
}

func TestUnevenWorkKeepsTheRateWithAMakeUp(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1000), MakeUp: 10 * ms})
	for i := range 3001 {
		clock.Spend([]time.Duration{0, 0, 2500 * time.Microsecond}[i%3])
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	if clock.Now().Sub(3e9).Abs() > 2*ms || p.Lost() != (Lost{}) {
		t.Errorf("took %d ns, and lost %+v", clock.Now(), p.Lost())
	}
}

func TestARaisedRateEarnsNothingOfAPause(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1)})
	testenv.Check(t, p.Wait(t.Context(), 1))
	testenv.Check(t, p.SetRate(ticker.PerSecond(1000)))
	clock.Spend(300 * ms)
	got := countImmediateWaits(t, p, 1)
	if got != 1 {
		t.Errorf("a burst of %d", got)
	}
}

// Whichever wait of a frame is stalled, the packets gain no more time than the stall took,
// and only the frames that were held up and one more are bunched.
func TestOnlyTheStallItselfIsMadeUp(t *testing.T) {
	const fps, packets = 60, 20
	video := ticker.PerSecond(fps)
	rate := ticker.PerSecond(2 * fps * packets)
	for _, stall := range []time.Duration{3 * ms, 10 * ms, 400 * ms} {
		for stalled := 1; stalled < packets; stalled++ {
			clock := &stallingClock{SimClock: ticker.NewSimClock(0)}
			p := testenv.Must(New(Config{Rate: rate, Clock: clock}))
			var bunched int
			var sending time.Duration
			for frame := range int64(fps) {
				clock.Spend(max(video.Offset(frame)-clock.Now().Sub(0), 0))
				begin := clock.Now()
				for packet := range packets {
					if frame == 0 && packet == stalled {
						clock.late = stall
					}
					testenv.Check(t, p.Wait(t.Context(), 1))
				}
				sending += clock.Now().Sub(begin)
				if clock.Now().Sub(begin) < rate.Offset(packets-1)-time.Microsecond {
					bunched++
				}
			}
			if sending < fps*rate.Offset(packets-1)-time.Microsecond || bunched > int(stall/video.Offset(1))+2 {
				t.Errorf("%v at packet %d: %d frames were bunched, and all took %v", stall, stalled, bunched, sending)
			}
		}
	}
}

// A sender that allocates is stopped by the collector far more between its calls than in them.
func TestAMakeUpKeepsTheRateOfACallerWhoIsStopped(t *testing.T) {
	for makeUp, want := range map[time.Duration]Lost{0: {Idle: 150 * 8 * ms}, 100 * ms: {}} {
		p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1000), MakeUp: makeUp})
		for i := range 3000 {
			if i%20 == 1 {
				clock.Spend(9 * ms)
			}
			testenv.Check(t, p.Wait(t.Context(), 1))
		}
		if p.Lost() != want {
			t.Errorf("MakeUp %v: lost %+v", makeUp, p.Lost())
		}
	}
}
