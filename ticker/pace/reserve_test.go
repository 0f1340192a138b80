package pace

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

func TestReserveSpacesItsCallers(t *testing.T) {
	for burst, want := range map[int][]time.Duration{0: {0, 200 * ms, 400 * ms, 600 * ms}, 5: {0, 0, 100 * ms, 300 * ms}} {
		p, _ := newSimulatedPacer(Config{Rate: ticker.PerSecond(10), Burst: burst})
		var got []time.Duration
		for range want {
			foretold := p.Delay(2)
			got = append(got, testenv.Must(p.Reserve(2)))
			if foretold != got[len(got)-1] {
				t.Errorf("burst %d: Delay gave %v, and Reserve %v", burst, foretold, got)
			}
		}
		if !slices.Equal(got, want) || p.Tokens() != float64(burst-8) {
			t.Errorf("burst %d: delays of %v, and %v tokens", burst, got, p.Tokens())
		}
	}
}

// Audio is sent at once, and the video that shares its pacer makes room for it.
func TestWhatGoesAtOnceCountsAgainstThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := bubblePacer(1e6)
		begin := time.Now()
		go func() {
			time.Sleep(ms / 2)
			for range 50 {
				testenv.Must(p.Reserve(200))
				time.Sleep(10 * ms)
			}
		}()
		for range 1001 {
			testenv.Check(t, p.Wait(t.Context(), 1000))
		}
		if time.Since(begin) != 1010*ms {
			t.Errorf("the video took %v", time.Since(begin))
		}
	})
}

func TestAReservationTakesItsPlaceAmongThoseWhoWait(t *testing.T) {
	for _, burst := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Burst: burst}))
			drain(p)
			begin := time.Now()
			var group sync.WaitGroup
			went := make([]time.Duration, 6)
			for i, reserves := range []bool{false, true, true, false, true, false} {
				group.Go(func() {
					if reserves {
						time.Sleep(testenv.Must(p.Reserve(1)))
					} else {
						testenv.Check(t, p.Wait(t.Context(), 1))
					}
					went[i] = time.Since(begin) / time.Second
				})
				synctest.Wait()
			}
			tokens := p.Tokens()
			group.Wait()
			if !slices.Equal(went, []time.Duration{1, 2, 3, 4, 5, 6}) || tokens != float64(burst-7) {
				t.Errorf("burst %d: %v tokens, and they went at %d s", burst, tokens, went)
			}
		})
	}
}

func TestAReservationBehindAWaiter(t *testing.T) {
	for name, tt := range map[string]struct {
		then func(p *Pacer, cancel func())
		want float64
	}{
		"keeps its time if the waiter leaves": {func(_ *Pacer, cancel func()) { cancel() }, -4},
		"can be refunded":                     {func(p *Pacer, _ func()) { p.Refund(3) }, -1},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Burst: 5}))
			drain(p)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { wantError(t, p.Wait(ctx, 1), "canceled") }()
			synctest.Wait()
			testenv.Must(p.Reserve(3))
			tt.then(p, cancel)
			synctest.Wait()
			if p.Tokens() != tt.want {
				t.Errorf("%s: %v tokens", name, p.Tokens())
			}
		})
	}
}

func TestCallersWhoTimeOutBesideReservationsStarveNobody(t *testing.T) {
	for _, burst := range []int{0, 5} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: ticker.PerSecond(100), Burst: burst}))
			var served atomic.Int64
			var group sync.WaitGroup
			for i := range 1000 {
				group.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), 202*ms)
					defer cancel()
					if p.Wait(ctx, 1) == nil {
						served.Add(1)
					}
				})
				time.Sleep(5 * ms)
				if i%20 == 0 {
					testenv.Must(p.Reserve(1))
				}
			}
			group.Wait()
			if served.Load() < 450 {
				t.Errorf("burst %d: %d were served in 5 s", burst, served.Load())
			}
		})
	}
}

func TestReserveRefusals(t *testing.T) {
	p, _ := newSimulatedPacer(Config{Rate: ticker.PerSecond(1), Burst: 5})
	for n, cause := range map[int]string{-1: "negative", 6: "above the burst of 5"} {
		_, err := p.Reserve(n)
		wantError(t, err, cause)
	}
	p.Pause()
	delay, err := p.Reserve(1)
	wantError(t, err, "paused")
	whilePaused := p.Tokens()
	p.Resume()
	if delay != math.MaxInt64 || whilePaused != 0 || p.Tokens() != 5 {
		t.Errorf("a delay of %v, with %v tokens and then %v", delay, whilePaused, p.Tokens())
	}
	_, err = (*Pacer)(nil).Reserve(1)
	wantError(t, err, "pacer is nil")
}

func TestEndlessReservationsSaturate(t *testing.T) {
	p, _ := newSimulatedPacer(Config{Rate: ticker.Every(math.MaxInt64 / 2)})
	for range 5 {
		testenv.Must(p.Reserve(math.MaxInt))
	}
	if p.Delay(1) != math.MaxInt64 || p.Tokens() >= 0 {
		t.Errorf("a delay of %v, with %v tokens", p.Delay(1), p.Tokens())
	}
}

func TestTokensWithoutABurst(t *testing.T) {
	clock := &stallingClock{ticker.NewSimClock(0), 10 * ms}
	p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Clock: clock}))
	got := []float64{p.Tokens()}
	for range 2 {
		testenv.Check(t, p.Wait(t.Context(), 4))
		got = append(got, p.Tokens())
	}
	clock.Spend(time.Second)
	got = append(got, p.Tokens())
	testenv.Check(t, p.SetRate(Unlimited))
	got = append(got, p.Tokens())
	if !slices.Equal(got, []float64{0, -4, 6, 0, math.Inf(1)}) {
		t.Errorf("got %v", got)
	}
}
