package pace

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// drain returns how many calls Allow lets go now.
func drain(p *Pacer) (count int) {
	for testenv.Must(p.Allow(1)) {
		count++
	}
	return count
}

func TestBurstIsThereAtTheStartAndAfterAPause(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(100), Burst: 5})
	got := []int{drain(p)}
	for _, d := range []time.Duration{25 * ms, 5 * ms, time.Hour} {
		clock.Spend(d)
		got = append(got, drain(p))
	}
	if !slices.Equal(got, []int{5, 2, 1, 5}) {
		t.Errorf("got %v", got)
	}
}

func TestACountAboveTheBurst(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(100), Burst: 10})
	if p.Delay(11) != math.MaxInt64 || p.Delay(10) != 0 {
		t.Errorf("the delays are %v and %v", p.Delay(11), p.Delay(10))
	}
	if testenv.Must(p.Allow(11)) || !testenv.Must(p.Allow(4)) {
		t.Fatal("Allow took the count, or counted it")
	}
	for _, step := range []struct {
		n  int
		at time.Duration
	}{{50, 40 * ms}, {1, 450 * ms}, {3, 480 * ms}} {
		due := testenv.Must(p.WaitDue(t.Context(), step.n))
		if clock.Now().Sub(0) != step.at || due != clock.Now() {
			t.Errorf("%d went at %d, due at %d", step.n, clock.Now(), due)
		}
	}
}

func TestACountOfZeroGoesAtOnce(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1)})
	drain(p)
	testenv.Check(t, p.Wait(t.Context(), 0))
	if !testenv.Must(p.Allow(0)) || clock.Now() != 0 || p.Delay(1) != time.Second {
		t.Errorf("at %d the delay is %v", clock.Now(), p.Delay(1))
	}
}

func TestUnlimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testenv.Must(New(Config{Rate: Unlimited, Burst: 2}))
		begin := time.Now()
		for range 3 {
			testenv.Check(t, p.Wait(t.Context(), math.MaxInt))
		}
		if !testenv.Must(p.Allow(100)) || time.Since(begin) != 0 {
			t.Fatal("it held somebody back")
		}
		testenv.Check(t, p.SetRate(ticker.PerSecond(1)))
		testenv.Check(t, p.Wait(t.Context(), 1000))
		time.AfterFunc(time.Second, func() { _ = p.SetRate(Unlimited) })
		testenv.Check(t, p.Wait(t.Context(), 1))
		if time.Since(begin) != time.Second {
			t.Errorf("went after %v", time.Since(begin))
		}
	})
}

func TestAPauseEarnsNothingBeyondTheBurst(t *testing.T) {
	for want, c := range map[int]Config{0: {}, 2: {Burst: 3}, 1: {Burst: 2, MakeUp: time.Hour}} {
		synctest.Test(t, func(t *testing.T) {
			c.Rate = ticker.PerSecond(1000)
			p := testenv.Must(New(c))
			drain(p)
			p.Pause()
			p.Pause()
			time.Sleep(time.Second)
			if drain(p) != 0 || p.Delay(1) != math.MaxInt64 {
				t.Error("it is not paused")
			}
			begin := time.Now()
			time.AfterFunc(100*ms, p.Resume)
			testenv.Check(t, p.Wait(t.Context(), 1))
			got := drain(p)
			if time.Since(begin) != 100*ms || got != want {
				t.Errorf("%+v: one went after %v, and %d more", c, time.Since(begin), got)
			}
		})
	}
}

func TestDelayIsWhatWaitTakes(t *testing.T) {
	for _, burst := range []int{0, 7} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: ticker.PerSecond(30), Burst: burst}))
			var group sync.WaitGroup
			for _, n := range []int{3, 1, 5, 7, 2, 7, 1} {
				group.Go(func() {
					begin := time.Now()
					want := p.Delay(n)
					_ = p.Wait(t.Context(), n)
					if (time.Since(begin) - want).Abs() > 1 {
						t.Errorf("burst %d: %d waited for %v, not %v", burst, n, time.Since(begin), want)
					}
				})
				time.Sleep(ms)
			}
			group.Wait()
		})
	}
}

func TestRefund(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000)}))
		begin := time.Now()
		testenv.Check(t, p.Wait(t.Context(), 1500))
		time.AfterFunc(10*ms, func() { p.Refund(1400) })
		testenv.Check(t, p.Wait(t.Context(), 1))
		if time.Since(begin) != 100*ms {
			t.Errorf("went after %v", time.Since(begin))
		}
		p.Refund(-5)
		p.Refund(math.MaxInt)
		got := drain(p)
		if got != 1 {
			t.Errorf("a burst of %d", got)
		}
	})
}

func TestRefundFillsTheBurstAndNoMore(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(100), Burst: 5})
	for _, refund := range []int{2, 100} {
		drain(p)
		p.Refund(refund)
		got := drain(p)
		if got != min(refund, 5) {
			t.Errorf("%d after a refund of %d", got, refund)
		}
	}
	clock.Spend(time.Second)
	testenv.Must(p.Allow(4))
	clock.Spend(20 * ms)
	p.Refund(4)
	got := drain(p)
	if got != 5 {
		t.Errorf("%d after a late refund", got)
	}
}

func TestAllowCountsAtAllOrNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		user := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Burst: 2}))
		all := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Burst: 10}))
		var got []bool
		for _, n := range []int{3, 1, 1, 1} {
			got = append(got, testenv.Must(Allow(n, all, user, all)))
		}
		left := drain(all)
		if !slices.Equal(got, []bool{false, true, true, false}) || left != 8 {
			t.Errorf("got %v, and %d are left", got, left)
		}
	})
}

func TestAWaiterHoldsUpNoFasterPacer(t *testing.T) {
	for name, hold := range map[string]func(*Pacer){"slow": func(p *Pacer) { drain(p) }, "paused": (*Pacer).Pause} {
		synctest.Test(t, func(t *testing.T) {
			user := bubblePacer(1)
			all := bubblePacer(100)
			hold(user)
			drain(all)
			ctx, cancel := context.WithTimeout(t.Context(), 900*ms)
			defer cancel()
			go func() { wantError(t, Wait(ctx, 1, all, user), "deadline") }()
			begin := time.Now()
			for range 100 {
				testenv.Check(t, all.Wait(t.Context(), 1))
			}
			user.Resume()
			if time.Since(begin) != time.Second || user.Delay(1) != 0 {
				t.Errorf("%s: took %v, and the user must wait for %v", name, time.Since(begin), user.Delay(1))
			}
		})
	}
}

func TestMisuseOfSeveralPacers(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(1)})
	wantError(t, Wait(t.Context(), 1, p, nil), "pacer is nil")
	wantError(t, Wait(t.Context(), -1, p), "negative")
	_, err := Allow(1, p, &Pacer{})
	wantError(t, err, "pacer is nil")
	testenv.Check(t, Wait(t.Context(), 1))
	testenv.Check(t, Wait(t.Context(), 1, p, p, p, p, p, p))
	if !testenv.Must(Allow(1)) || clock.Now() != 0 || p.Delay(1) != time.Second {
		t.Errorf("at %d the delay is %v", clock.Now(), p.Delay(1))
	}
}

func TestAllowAndReserveDoNotAllocate(t *testing.T) {
	a := testenv.Must(New(Config{Rate: ticker.PerSecond(1e15), Burst: 10}))
	b := testenv.Must(New(Config{Rate: ticker.PerSecond(1)}))
	n := testing.AllocsPerRun(1000, func() {
		_, _ = a.Allow(1)
		_, _ = Allow(1, a, b)
		_, _ = b.Reserve(1)
	})
	if n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestAPacerIsSmall(t *testing.T) {
	const twoLimiters = 160 // bytes, of x/time/rate
	if unsafe.Sizeof(Pacer{}) > twoLimiters {
		t.Errorf("%d bytes", unsafe.Sizeof(Pacer{}))
	}
}

// The time of a turn that is given back was no stall, although others waited through it.
func TestLateRefundEarnsThoseWhoWaitNoBurst(t *testing.T) {
	for _, size := range []int{0, 5} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Burst: size}))
			testenv.Check(t, p.Wait(t.Context(), 1000))
			time.AfterFunc(400*ms, func() { p.Refund(1000) })
			testenv.Check(t, p.Wait(t.Context(), 1))
			got := 1 + drain(p)
			if got != max(size, 1) {
				t.Errorf("%d went at once with a Burst of %d", got, size)
			}
		})
	}
}

func TestSetBurst(t *testing.T) {
	p, clock := newSimulatedPacer(Config{Rate: ticker.PerSecond(100), Burst: 5})
	testenv.Check(t, p.SetBurst(50))
	wantError(t, p.SetBurst(0), "use Pause")
	first := drain(p)
	clock.Spend(time.Hour)
	later := drain(p)
	if first != 5 || later != 50 {
		t.Errorf("%d went at first, and %d later", first, later)
	}
	plain, _ := newSimulatedPacer(Config{Rate: ticker.PerSecond(100)})
	testenv.Check(t, plain.SetBurst(0))
}

func TestAWaitThatWouldOutlastItsContext(t *testing.T) {
	for name, tt := range map[string]struct {
		burst         int
		timeout, took time.Duration
		want          error
	}{
		"in time":         {burst: 1, timeout: 2001 * ms, took: 2 * time.Second},
		"too late":        {burst: 1, timeout: 1999 * ms, want: context.DeadlineExceeded},
		"without a burst": {timeout: 1999 * ms, took: 1999 * ms, want: context.DeadlineExceeded},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Burst: tt.burst}))
			drain(p)
			startWait(t, 1, p)
			ctx, cancel := context.WithTimeout(t.Context(), tt.timeout)
			defer cancel()
			begin := time.Now()
			err := Wait(ctx, 1, p, bubblePacer(1000))
			if !errors.Is(err, tt.want) || time.Since(begin) != tt.took {
				t.Errorf("%s: %v after %v", name, err, time.Since(begin))
			}
		})
	}
}

func TestADeadlineInRealTimeDoesNotBindASimulatedWait(t *testing.T) {
	p, _ := newSimulatedPacer(Config{Rate: ticker.Every(24 * time.Hour), Burst: 1})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	drain(p)
	testenv.Check(t, p.Wait(ctx, 1))
}

func TestAStreamWithABurstGoesOnUntilItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := testenv.Must(New(Config{Rate: ticker.PerSecond(1), Burst: 1}))
		ctx, cancel := context.WithTimeout(t.Context(), 2500*ms)
		defer cancel()
		n, err := NewWriter(ctx, io.Discard, p).Write(randomBytes(10))
		if n != 3 || ctx.Err() == nil || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%d, %v", n, err)
		}
	})
}
