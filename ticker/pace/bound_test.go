package pace

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A periodicStallClock is the time of a bubble, for a process that stands still for the last part of every interval.
type periodicStallClock struct{ interval, stall time.Duration }

func (periodicStallClock) Now() rt.Time { return ticker.GoTimers.Now() }

func (c periodicStallClock) SleepUntil(t rt.Time, wake <-chan struct{}) {
	ticker.GoTimers.SleepUntil(t, wake)
	left := c.interval - c.Now().Sub(0)%c.interval
	if left <= c.stall {
		time.Sleep(left)
	}
}

// A quota is a token bucket upstream of a pacer, which knows only what it receives and when.
type quota struct {
	pacer *Pacer
	rate  float64 // a second
	burst float64

	mu           sync.Mutex
	tokens       float64
	at           time.Time
	total        int
	maxOverdraft float64 // how far tokens has ever been below zero
}

func newQuota(c Config) *quota {
	burst := float64(c.Burst)
	return &quota{pacer: testenv.Must(New(c)), rate: float64(c.Rate.N), burst: burst, tokens: burst, at: time.Now()}
}

func (q *quota) receive(n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tokens = min(q.tokens+time.Since(q.at).Seconds()*q.rate, q.burst) - float64(n)
	q.at = time.Now()
	q.total += n
	q.maxOverdraft = max(q.maxOverdraft, -q.tokens)
}

// quotas receive what one caller sends under all of their pacers.
type quotas []*quota

func (all quotas) Write(b []byte) (int, error) {
	for _, q := range all {
		q.receive(len(b))
	}
	return len(b), nil
}

func (all quotas) pacers() (pacers []*Pacer) {
	for _, q := range all {
		pacers = append(pacers, q.pacer)
	}
	return pacers
}

// Each way to send returns a function that tries to send b.
var waysToSend = []func(ctx context.Context, to quotas) func(b []byte) error{
	func(ctx context.Context, to quotas) func([]byte) error {
		return func(b []byte) error {
			err := Wait(ctx, len(b), to.pacers()...)
			if err == nil {
				_, err = to.Write(b)
			}
			return err
		}
	},
	func(ctx context.Context, to quotas) func([]byte) error {
		return func(b []byte) error {
			if testenv.Must(Allow(len(b), to.pacers()...)) {
				testenv.Must(to.Write(b))
			} else {
				time.Sleep(ms)
			}
			return ctx.Err()
		}
	},
	func(ctx context.Context, to quotas) func([]byte) error {
		w := newWriter(ctx, to, to.pacers()...)
		return func(b []byte) error {
			_, err := w.Write(b[:cap(b)])
			return err
		}
	},
	func(ctx context.Context, to quotas) func([]byte) error {
		w := newWriter(ctx, to, to.pacers()...)
		return func(b []byte) error {
			_, err := w.Write(b)
			return err
		}
	},
	func(ctx context.Context, to quotas) func([]byte) error {
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(far, &countingReadWriter{}) }()
		conn := testenv.Must(NewConn(near, Limits{Read: to.pacers()}))
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		return func(b []byte) error {
			_ = conn.SetReadDeadline(time.Now().Add(7 * ms)) // it fails only after Close, as Read does
			n, err := conn.Read(b[:cap(b)])
			testenv.Must(to.Write(b[:n]))
			if os.IsTimeout(err) {
				return nil
			}
			return err
		}
	},
}

func TestABurstIsABoundInEveryWindow(t *testing.T) {
	const length = 2 * time.Second
	const smallestBurst = 5
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 27))
			clock := periodicStallClock{interval: 700 * ms, stall: time.Duration(r.Int64N(int64(450 * ms)))}
			var all quotas
			for range 1 + r.IntN(3) {
				rate := ticker.PerSecond(100 + r.Int64N(20_000)>>r.IntN(8))
				all = append(all, newQuota(Config{Rate: rate, Burst: smallestBurst + r.IntN(500)>>r.IntN(9), Coarse: r.IntN(3) == 0, Clock: clock}))
			}
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(length, cancel)
			var group sync.WaitGroup
			for range 1 + r.IntN(8) {
				send := waysToSend[r.IntN(len(waysToSend))](ctx, all[r.IntN(len(all)):])
				b := make([]byte, 1+r.IntN(smallestBurst), 1000)
				pause := time.Duration(r.IntN(2)*r.IntN(300)) * ms
				group.Go(func() {
					for i := 1; send(b) == nil; i++ {
						if i%50 == 0 {
							time.Sleep(pause)
						}
					}
				})
			}
			group.Wait()
			for _, q := range all {
				if q.maxOverdraft > 0.001 {
					t.Errorf("seed %d: %g a second with a burst of %g was overdrawn by %g", seed, q.rate, q.burst, q.maxOverdraft)
				}
			}
			last := all[len(all)-1]
			if last.total < 30 {
				t.Errorf("seed %d: only %d went", seed, last.total)
			}
		})
	}
}

func TestAfterAStallOnlyTheBurstGoes(t *testing.T) {
	for _, tt := range []struct {
		Config
		want int
	}{{Config{}, 5}, {Config{Coarse: true}, 5}, {Config{MakeUp: 50 * ms}, 15}} {
		clock := &stallingClock{ticker.NewSimClock(0), 400 * ms}
		tt.Rate = ticker.PerSecond(200)
		tt.Burst = 5
		tt.Clock = clock
		p := testenv.Must(New(tt.Config))
		countImmediateWaits(t, p, 1)
		got := 1 + countImmediateWaits(t, p, 1)
		if got != tt.want {
			t.Errorf("%+v: %d went at once", tt.Config, got)
		}
	}
}

func TestAQueueAtACommonPacerEarnsAUserNoMoreThanTheBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		user := newQuota(Config{Rate: ticker.PerSecond(100), Burst: 5})
		common := bubblePacer(10_000)
		user.receive(drain(user.pacer))
		go func() {
			for range 450 {
				startWait(t, 10, common)
			}
		}()
		for range 100 {
			testenv.Check(t, Wait(t.Context(), 1, user.pacer, common))
			user.receive(1)
		}
		if user.maxOverdraft > 0.001 {
			t.Errorf("overdrawn by %g", user.maxOverdraft)
		}
	})
}

func TestASmallBurstLeavesGoTimersOnlyWhereTheyWouldCostRate(t *testing.T) {
	for _, tt := range []struct {
		Config
		want bool
	}{
		{Config{Rate: ticker.PerSecond(20_000), Coarse: true}, false},
		{Config{Rate: ticker.PerSecond(20_000), Coarse: true, Burst: 5}, true},
		{Config{Rate: ticker.PerSecond(20_000), Coarse: true, Burst: 100}, false},
		{Config{Rate: ticker.PerSecond(100), Burst: 1}, true},
		{Config{Rate: ticker.PerSecond(100), Burst: 5}, false},
		{Config{Rate: ticker.PerSecond(1), Burst: 1}, false},
	} {
		t.Run(fmt.Sprint(tt.Rate, tt.Burst), func(t *testing.T) {
			if testenv.Must(New(tt.Config)).needsPrecision(1) != tt.want {
				t.Errorf("want %v", tt.want)
			}
		})
	}
}
