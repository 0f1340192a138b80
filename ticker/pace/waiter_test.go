package pace

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// Callers wait at random sets of busy pacers, in any order.
// Each must get turns, and no pacer may let more go than its rate and its make-up.
func TestNobodyStarvesAndNoRateIsBroken(t *testing.T) {
	const length = 20 * time.Second
	for seed := range uint64(12) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			var pacers []*Pacer
			for range 4 {
				c := Config{Rate: ticker.PerSecond(20 + r.Int64N(3)*r.Int64N(100)), Burst: r.IntN(2) * r.IntN(6), MakeUp: -time.Duration(seed % 2)}
				pacers = append(pacers, testenv.Must(New(c)))
			}
			ctx, cancel := context.WithTimeout(t.Context(), length)
			defer cancel()
			var mu sync.Mutex
			full := map[*Pacer]time.Time{} // when a token bucket would be full again
			var group sync.WaitGroup
			for caller := range 8 {
				own := []*Pacer{pacers[caller%4], pacers[r.IntN(4)], pacers[r.IntN(4)]}[:1+r.IntN(3)]
				own = testenv.Must(newPacerSet(nil, own))
				n := 1 + r.IntN(4)
				group.Go(func() {
					for last := time.Now(); ; last = time.Now() {
						err := Wait(ctx, n, own...)
						if time.Since(last) > 3*time.Second {
							t.Errorf("seed %d: caller %d waited for %v", seed, caller, time.Since(last))
						}
						if err != nil {
							return
						}
						mu.Lock()
						for _, p := range own {
							full[p] = checkBucket(t, p, full[p], n)
						}
						mu.Unlock()
					}
				})
			}
			group.Wait()
		})
	}
}

// checkBucket notes that n went now, and returns when all so far is paid for.
func checkBucket(t *testing.T, p *Pacer, paid time.Time, n int) time.Time {
	// Callers that go in one instant can report in any order, so the bucket has room for the largest count.
	room := p.Rate().Offset(p.bucket.burst+4) + time.Microsecond
	room += time.Duration(p.bucket.maxLag())
	if paid.Before(time.Now()) {
		paid = time.Now()
	}
	paid = paid.Add(p.Rate().Offset(int64(n)))
	if time.Until(paid) > room {
		t.Errorf("at %v, callers are %v ahead", p.Rate(), time.Until(paid))
	}
	return paid
}

func TestCallsStaySpacedAfterAnotherPacersPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		user := bubblePacer(10)
		all := bubblePacer(1000)
		all.Pause()
		time.AfterFunc(time.Minute, all.Resume)
		begin := time.Now()
		var group sync.WaitGroup
		for i := range time.Duration(5) {
			group.Go(func() {
				_ = Wait(t.Context(), 1, user, all)
				if time.Since(begin) != time.Minute+i*100*ms {
					t.Errorf("call %d went after %v", i, time.Since(begin))
				}
			})
			synctest.Wait()
		}
		group.Wait()
	})
}

func TestPrecisionIsLostOnlyAmongManyPacers(t *testing.T) {
	pacers := func(n int) (list []*Pacer) {
		for range n {
			list = append(list, &Pacer{sleepSeq: initialSleepSeq()})
		}
		return list
	}
	precise := func(list []*Pacer) (count int) {
		for _, p := range list {
			if p.isAmongFew() {
				count++
			}
		}
		return count
	}
	few := pacers(fewPacers)
	for range 100 {
		for range 100 {
			precise(few[:1])
		}
		if precise(few) != len(few) {
			t.Fatal("a fast pacer cost slow ones their precision")
		}
	}
	many := pacers(1000)
	precise(many)
	precise(few[:1])
	for i := range 200 {
		if precise(many[5*i:][:5]) != 0 || precise(few[:1]) != 1 {
			t.Fatal("the many slow pacers are precise, or the fast one among them is not")
		}
	}
}

// A caller has waited for the common pacer, and is then second at its own, where the first waits 5 s for tokens.
func TestSecondWaiterAtASlowPacerLeavesTheCommonPacerToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		common := testenv.Must(New(Config{Rate: ticker.PerSecond(100)}))
		own := testenv.Must(New(Config{Rate: ticker.PerSecond(1000), Burst: 5000}))
		drain(own)
		drain(common)
		startWait(t, 5000, own)
		startWait(t, 1, own, common)
		checkIsFree(t, common)
	})
}

func TestSlowerRateFreesTheCommonPacerOfAllWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		common := testenv.Must(New(Config{Rate: ticker.PerSecond(100)}))
		own := testenv.Must(New(Config{Rate: ticker.PerSecond(1000)}))
		drain(common)
		for range 15 {
			startWait(t, 1, own)
		}
		startWait(t, 1, own, common)
		time.Sleep(10*ms + ms/2)
		testenv.Check(t, own.SetRate(ticker.Every(time.Minute)))
		checkIsFree(t, common)
	})
}

func TestLongTurnFreesTheCommonPacerOfAllWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		common := testenv.Must(New(Config{Rate: ticker.PerSecond(100)}))
		own := testenv.Must(New(Config{Rate: ticker.PerSecond(1000)}))
		drain(common)
		for range 15 {
			startWait(t, 1, own)
		}
		startWait(t, 5000, own)
		startWait(t, 1, own)
		startWait(t, 1, own, common)
		checkIsFree(t, common)
	})
}

// startWait starts a call, and returns once that call has gone or waits.
func startWait(t *testing.T, n int, pacers ...*Pacer) {
	go func() { _ = Wait(t.Context(), n, pacers...) }() // it may last until the test ends
	synctest.Wait()
}

// checkIsFree checks that a caller gets one of the next two turns of 10 ms.
func checkIsFree(t *testing.T, p *Pacer) {
	t.Helper()
	begin := time.Now()
	testenv.Check(t, p.Wait(t.Context(), 1))
	if time.Since(begin) > 20*ms {
		t.Errorf("another caller waited for %v", time.Since(begin))
	}
}
