package main

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

// roundingError is how far the two may differ in a time. x/time/rate has floating point, and a Pacer whole nanoseconds.
const roundingError = 5 * time.Nanosecond

// A limiterPair is a Pacer and x/time/rate's Limiter in one testing/synctest bubble. Its methods make the
// same call on both, fail the test if the answers differ, and report whether the call could go at once.
type limiterPair struct {
	t       *testing.T
	ours    *pace.Pacer
	peer    *rate.Limiter
	waiting sync.WaitGroup
	fastest float64 // the highest finite rate before the current one
}

func newLimiterPair(t *testing.T, perSecond float64, burst int) *limiterPair {
	return &limiterPair{t: t, ours: newPacer(t, ticker.Hertz(perSecond), burst), peer: rate.NewLimiter(rate.Limit(perSecond), burst)}
}

func newPacer(t *testing.T, r ticker.Rate, burst int) *pace.Pacer {
	p, err := pace.New(pace.Config{Rate: r, Burst: burst})
	check(t, err)
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tolerance is the rounding error at the fastest rate so far, as a time at the current rate.
func (l *limiterPair) tolerance() time.Duration {
	return time.Duration(float64(roundingError) * max(l.fastest/max(float64(l.peer.Limit()), 1e-3), 1))
}

func (l *limiterPair) allow(n int) bool {
	got, err := l.ours.Allow(n)
	check(l.t, err)
	if got != l.peer.AllowN(time.Now(), n) {
		l.t.Fatalf("Allow(%d) is %v", n, got)
	}
	return got
}

func (l *limiterPair) reserve(n int) bool {
	got, err := l.ours.Reserve(n)
	want := l.peer.ReserveN(time.Now(), n)
	if (err == nil) != want.OK() || (got-want.Delay()).Abs() > l.tolerance() {
		l.t.Fatalf("Reserve(%d) is %v, %v; want %v", n, got, err, want.Delay())
	}
	return got == 0
}

func (l *limiterPair) reserveAndCancel(n int) bool {
	got, err := l.ours.Reserve(n)
	if err == nil {
		l.ours.Refund(n)
	}
	l.peer.ReserveN(time.Now(), n).Cancel()
	return got == 0
}

func (l *limiterPair) delay(n int) bool {
	got := l.ours.Delay(n)
	want := l.peer.ReserveN(time.Now(), n)
	defer want.Cancel()
	if (got - want.Delay()).Abs() > l.tolerance() {
		l.t.Fatalf("Delay(%d) is %v, want %v", n, got, want.Delay())
	}
	return got == 0
}

func (l *limiterPair) tokens() {
	got := l.ours.Tokens()
	tolerance := max(min(float64(l.peer.Limit()), 1e6), l.fastest, 1) * roundingError.Seconds()
	if math.Abs(got-l.peer.Tokens()) > tolerance {
		l.t.Fatalf("Tokens is %v, want %v", got, l.peer.Tokens())
	}
}

// wait starts a wait on each, which goes on in the background.
func (l *limiterPair) wait(n int, timeout time.Duration) bool {
	atOnce := l.ours.Delay(n) == 0
	ctx, cancel := context.WithTimeout(l.t.Context(), timeout)
	var errPeer error
	var peerEnded time.Time
	var peer sync.WaitGroup
	peer.Go(func() {
		errPeer = l.peer.WaitN(ctx, n)
		peerEnded = time.Now()
	})
	l.waiting.Go(func() {
		defer cancel()
		err := l.ours.Wait(ctx, n)
		ended := time.Now()
		peer.Wait()
		if errors.Is(err, context.DeadlineExceeded) != (errPeer != nil) || ended.Sub(peerEnded).Abs() > l.tolerance() {
			l.t.Errorf("Wait(%d) ended with %v, %v after the peer's with %v", n, err, ended.Sub(peerEnded), errPeer)
		}
	})
	synctest.Wait()
	return atOnce
}

// setRate and setBurst let the waits end first, since the peer changes nothing for those who wait.

func (l *limiterPair) setRate(perSecond float64) {
	l.waiting.Wait()
	if l.peer.Limit() != rate.Inf {
		l.fastest = max(l.fastest, float64(l.peer.Limit()))
	}
	check(l.t, l.ours.SetRate(ticker.Hertz(perSecond)))
	l.peer.SetLimit(rate.Limit(perSecond))
}

func (l *limiterPair) setBurst(burst int) {
	l.waiting.Wait()
	check(l.t, l.ours.SetBurst(burst))
	l.peer.SetBurst(burst)
}

func TestAPacerAnswersAsALimiterDoes(t *testing.T) {
	atOnce := map[bool]int{}
	for seed := range uint64(400) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 19))
			randomRate := func() float64 {
				return float64(1+r.Int64N(1e6)>>r.IntN(20)) / []float64{1, 60, 1.001, math.Pi}[r.IntN(4)]
			}
			randomBurst := func() int { return 1 + r.IntN(2000)>>r.IntN(11) }
			l := newLimiterPair(t, randomRate(), randomBurst())
			defer l.waiting.Wait()
			for range 300 {
				current := ticker.Hertz(float64(l.peer.Limit()))
				burst := l.peer.Burst()
				n := max(r.IntN(burst+2)>>r.IntN(4), 1)
				anyTime := time.Duration(r.Int64N(3 * int64(current.Offset(int64(burst)))))
				time.Sleep([]time.Duration{0, 0, current.Offset(int64(n)) + l.tolerance(), anyTime}[r.IntN(4)])
				synctest.Wait()
				switch action := r.IntN(40); {
				case action == 0:
					l.setRate(randomRate())
				case action == 1:
					l.setBurst(randomBurst())
				case action == 2:
					l.setRate(float64(rate.Inf))
					time.Sleep(time.Second)
					l.setRate(randomRate())
				case action < 8:
					atOnce[l.reserve(n)]++
				case action < 11:
					atOnce[l.reserveAndCancel(n)]++
				case action < 14:
					atOnce[l.delay(n)]++
				case action < 22:
					atOnce[l.wait(min(n, burst), anyTime+1)]++
				default:
					atOnce[l.allow(n)]++
				}
				l.tokens()
			}
		})
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
	if min(atOnce[true], atOnce[false]) < 20_000 {
		t.Errorf("the timelines are one-sided: %v", atOnce)
	}
}
