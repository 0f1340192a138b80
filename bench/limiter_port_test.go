package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

// These are the two limiters of Kubernetes' client-go, ported by the manual's table.

// A clientLimiter is a flowcontrol.RateLimiter. A count of 1 on a pacer that is never paused cannot fail.
type clientLimiter struct {
	pacer *pace.Pacer
	qps   float32
}

func (l clientLimiter) TryAccept() bool {
	allowed, _ := l.pacer.Allow(1)
	return allowed
}

func (l clientLimiter) Accept() {
	delay, _ := l.pacer.Reserve(1)
	time.Sleep(delay)
}

func (l clientLimiter) Wait(ctx context.Context) error { return l.pacer.Wait(ctx, 1) }
func (l clientLimiter) QPS() float32                   { return l.qps }
func (clientLimiter) Stop()                            {}

// A retryLimiter is a workqueue.TypedRateLimiter.
type retryLimiter struct{ pacer *pace.Pacer }

func (l retryLimiter) When(int) time.Duration {
	delay, _ := l.pacer.Reserve(1)
	return delay
}

func (retryLimiter) Forget(int)          {}
func (retryLimiter) NumRequeues(int) int { return 0 }

// An admission is what became of a request, and when.
type admission struct {
	accepted bool
	at       time.Duration
}

func sameAdmission(a, b admission) bool {
	return a.accepted == b.accepted && (a.at-b.at).Abs() <= roundingError
}

// makeRequests uses each way to ask, from many goroutines, at times above the rate and at times below it.
func makeRequests(limiter flowcontrol.RateLimiter, seed uint64) []admission {
	r := rand.New(rand.NewPCG(seed, 4))
	gap := float64(time.Second) / float64(limiter.QPS())
	begin := time.Now()
	admissions := make([]admission, 400)
	var requests sync.WaitGroup
	for i := range admissions {
		time.Sleep(time.Duration(r.ExpFloat64() * gap * []float64{0.2, 2}[i/50%2]))
		way := r.IntN(3)
		timeout := time.Duration(r.ExpFloat64() * gap * 10)
		requests.Go(func() {
			accepted := true
			switch way {
			case 0:
				accepted = limiter.TryAccept()
			case 1:
				limiter.Accept()
			default:
				ctx, cancel := context.WithTimeout(context.Background(), timeout)
				defer cancel()
				accepted = limiter.Wait(ctx) == nil
			}
			admissions[i] = admission{accepted, time.Since(begin)}
		})
		synctest.Wait()
	}
	requests.Wait()
	return admissions
}

func TestThePortOfClientGosRateLimiter(t *testing.T) {
	for seed, tt := range []struct {
		qps   float32
		burst int
	}{{5, 10}, {20, 30}, {50, 300}, {0.1, 1}, {33.3, 2}} {
		synctest.Test(t, func(t *testing.T) {
			want := makeRequests(flowcontrol.NewTokenBucketRateLimiter(tt.qps, tt.burst), uint64(seed))
			got := makeRequests(clientLimiter{newPacer(t, ticker.Hertz(float64(tt.qps)), tt.burst), tt.qps}, uint64(seed))
			for i := range want {
				if !sameAdmission(got[i], want[i]) {
					t.Fatalf("%+v: request %d has %+v, want %+v", tt, i, got[i], want[i])
				}
			}
		})
	}
}

// retryAll puts 1,000 items into a real work queue, and returns when each came out.
func retryAll(limiter workqueue.TypedRateLimiter[int]) []admission {
	queue := workqueue.NewTypedRateLimitingQueue(limiter)
	defer queue.ShutDown()
	begin := time.Now()
	admissions := make([]admission, 1000)
	for item := range admissions {
		queue.AddRateLimited(item)
	}
	for range admissions {
		item, _ := queue.Get()
		admissions[item] = admission{true, time.Since(begin)}
		queue.Done(item)
	}
	return admissions
}

func TestThePortOfClientGosWorkQueueLimiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := retryAll(&workqueue.TypedBucketRateLimiter[int]{Limiter: rate.NewLimiter(10, 100)})
		got := retryAll(retryLimiter{newPacer(t, ticker.Hertz(10), 100)})
		inTheFirstSecond := slices.IndexFunc(got, func(o admission) bool { return o.at > time.Second })
		if inTheFirstSecond != 110 || !slices.EqualFunc(got, want, sameAdmission) {
			t.Errorf("%d retries in the first second, and the last after %v", inTheFirstSecond, got[len(got)-1].at)
		}
	})
}
