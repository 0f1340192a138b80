package pace

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const ms = time.Millisecond

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func newSimulatedPacer(c Config) (*Pacer, *ticker.SimClock) {
	clock := ticker.NewSimClock(0)
	c.Clock = clock
	return testenv.Must(New(c)), clock
}

func TestLongRunDoesNotOverflow(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: BitsPerSecond(10e6)})
	for range 2400 + 1 {
		testenv.Check(t, p.Wait(t.Context(), 1e6))
	}
	if clock.Now() != 1920e9 {
		t.Errorf("the next went at %d", clock.Now())
	}
}

func TestMakeUpAfterAStallIsBounded(t *testing.T) {
	for makeUp, want := range map[time.Duration][]rt.Time{2 * ms: {0, 0, 0, 1e6, 2e6}, -1: {0, 1e6, 2e6, 3e6, 4e6}} {
		p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1000), MakeUp: makeUp})
		testenv.Check(t, p.Wait(t.Context(), 1))
		clock.Spend(10 * time.Second)
		for _, at := range want {
			testenv.Check(t, p.Wait(t.Context(), 1))
			if clock.Now() != 10e9+at {
				t.Errorf("MakeUp %v: one went at %d, want %d", makeUp, clock.Now()-10e9, at)
			}
		}
	}
}

// coarseClock ends sleeps only on whole milliseconds.
type coarseClock struct{ *ticker.SimClock }

func (c coarseClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	c.SimClock.SleepUntil((t+1e6-1)/1e6*1e6, wake)
}

func TestCoarseWakesCostNoRate(t *testing.T) {
	clock := coarseClock{ticker.NewSimClock(0)}
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(30_000), Clock: clock}))
	for range 300_000 {
		testenv.Check(t, p.Wait(t.Context(), 1))
	}
	if clock.Now().Sub(10e9).Abs() > ms {
		t.Errorf("took %d ns", clock.Now())
	}
}

func TestClockSetBackCostsNoWait(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1)})
	testenv.Check(t, p.Wait(t.Context(), 1))
	clock.Spend(-time.Hour)
	testenv.Check(t, p.Wait(t.Context(), 1))
	if clock.Now() != rt.Time(time.Second-time.Hour) {
		t.Errorf("went at %d", clock.Now())
	}
}

// The model keeps the time of the next admission as an exact fraction.
func TestTokenBucketAgreesWithFractions(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	rate := func() ticker.Rate {
		return ticker.Rate{N: 1 + r.Int64N(1e9)>>r.IntN(30), Per: time.Duration(1 + r.Int64N(1e10))}
	}
	for range 200 {
		l, next, now := tokenBucket{rate: rate(), makeUp: math.MaxInt32, lastTurnAt: noTurnYet}, new(big.Rat), int64(0)
		for range 50 {
			n := 1 + r.Int64N(2000+min(l.rate.N, rebaseCount))
			l.observeTime(now)
			if l.isDue(now-1, n) || !l.isDue(now, n) {
				t.Fatalf("%+v is not due at exactly %d", l, now)
			}
			l.take(now, n)
			next.Add(next, big.NewRat(n*int64(l.rate.Per), l.rate.N))
			whole, part := new(big.Int).QuoRem(next.Num(), next.Denom(), new(big.Int))
			now = whole.Int64() + int64(part.Sign())
			if now == l.lastTurnAt {
				break
			}
		}
	}
}

func TestSetRateReachesAWaiter(t *testing.T) {
	for _, tt := range []struct {
		from, to ticker.Rate
		want     time.Duration
	}{
		{ticker.PerSecond(100), ticker.PerSecond(1e6), 1000900 * time.Microsecond},
		{ticker.PerSecond(100), ticker.PerSecond(10), 91 * time.Second},
		{ticker.Every(math.MaxInt64), ticker.PerSecond(1000), 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, begin := testenv.Must(New(Config{Rate: tt.from, Clock: ticker.GoTimers})), time.Now()
			testenv.Check(t, p.Wait(t.Context(), 1000))
			time.AfterFunc(time.Second, func() { _ = p.SetRate(tt.to) })
			testenv.Check(t, p.Wait(t.Context(), 1))
			if time.Since(begin) != tt.want {
				t.Errorf("%+v: returned at %v", tt, time.Since(begin))
			}
		})
	}
}

func TestEndlessWaitNeverAdmits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testenv.Must(New(Config{Rate: ticker.Every(math.MaxInt64), Clock: ticker.GoTimers}))
		testenv.Check(t, p.Wait(t.Context(), math.MaxInt32))
		ctx, cancel := context.WithTimeout(t.Context(), 100*365*24*time.Hour)
		defer cancel()
		if err := p.Wait(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWaitersGoInOrderAndCancellingCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, begin := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Clock: ticker.GoTimers})), time.Now()
		impatient, cancel := context.WithTimeout(t.Context(), 500*ms)
		defer cancel()
		var group sync.WaitGroup
		went := make([]time.Duration, 6)
		for i, ctx := range []context.Context{t.Context(), impatient, t.Context(), impatient, t.Context(), t.Context()} {
			group.Go(func() {
				_ = p.Wait(ctx, 1)
				went[i] = time.Since(begin) / ms
			})
			synctest.Wait()
		}
		group.Wait()
		if !slices.Equal(went, []time.Duration{0, 500, 1000, 500, 2000, 3000}) {
			t.Errorf("returned at %d ms", went)
		}
	})
}

func TestAllow(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1000)})
	got := []bool{testenv.Must(p.Allow(2)), testenv.Must(p.Allow(1))}
	for range 2 {
		clock.Spend(ms)
		got = append(got, testenv.Must(p.Allow(1)))
	}
	if !slices.Equal(got, []bool{true, false, false, true}) {
		t.Errorf("got %v", got)
	}
}

func TestManyWaitersCostFewThreads(t *testing.T) {
	threads := pprof.Lookup("threadcreate")
	before, begin := threads.Count(), time.Now()
	shared := testenv.Must(New(Config{Rate: ticker.PerSecond(100_000)}))
	var group sync.WaitGroup
	for range 4000 { // the race detector allows 8128 goroutines
		group.Go(func() { _ = shared.Wait(t.Context(), 1) })
		group.Go(func() {
			own := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Spin: ticker.SpinAuto}))
			for range 10 {
				_ = own.Wait(t.Context(), 1)
			}
		})
	}
	group.Wait()
	if threads.Count()-before > 500 || time.Since(begin) < 39*ms {
		t.Errorf("%d new threads, %v", threads.Count()-before, time.Since(begin))
	}
}

func TestWaitWithoutSleepDoesNotAllocate(t *testing.T) {
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1e15)}))
	n := testing.AllocsPerRun(1000, func() { _ = p.Wait(t.Context(), 1) })
	if n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestPacerRefusals(t *testing.T) {
	_, err := New(Config{Rate: ticker.PerSecond(0)})
	wantError(t, err, "rate must be above zero")
	_, err = New(Config{Rate: ticker.PerSecond(1), Spin: -5})
	wantError(t, err, "negative")
	p, _ := newSimulatedPacer(Config{Rate: ticker.PerSecond(1)})
	wantError(t, p.SetRate(ticker.PerSecond(-1)), "rate must be above zero")
	wantError(t, p.Wait(t.Context(), -1), "count -1 is negative")
	_, err = p.Allow(-1)
	wantError(t, err, "count -1 is negative")
	_, err = New(Config{Rate: ticker.PerSecond(1), Burst: -1})
	wantError(t, err, "burst -1 is negative")
	wantError(t, p.SetBurst(-1), "burst -1 is negative")
}

func TestParseRate(t *testing.T) {
	for text, perSecond := range map[string]int64{
		"1Mbit/s": 125_000, "1MB/s": 1e6, "1MiB/s": 1 << 20, "10Mbps": 1_250_000, "10 Mb/s": 1_250_000, "1.5MiB/s": 3 << 19, "30/s": 30,
		"960B/s": 960, "9600bps": 1200, "64kbps": 8000, "8mbit/s": 1e6, "2GBps": 2e9,
		"20kpps": 20_000, "1KB/ms": 1e6, "5 bytes/sec": 5, "1kHz": 1000, "1ms": 1000,
	} {
		if got, err := ParseRate(text); err != nil || got.Offset(perSecond) != time.Second {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"1M": "ambiguous", "10m": "ambiguous", "1M/s": "ambiguous", "10mbps": "ambiguous", "10MB": "10MB/s", "100": "no unit",
		"0Mbps": "above zero", "-1MB/s": "positive", "1MB/": "no unit", "1XB/s": "not a",
		"9999999999999999999TiB/s": "range", "1,5MB/s": "not a",
	} {
		_, err := ParseRate(text)
		wantError(t, err, cause)
	}
}
