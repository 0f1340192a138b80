package pace

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A LoadConfig describes a Load. Only Rate is required.
type LoadConfig struct {
	// Rate is the rate of arrivals, once any ramp is over. It can be zero
	// if there is a ramp down from From: the load then ends with the ramp.
	Rate ticker.Rate
	// Ramp is how long the rate takes to go from From to Rate, in a straight line.
	Ramp time.Duration
	// From is the rate at the start of the ramp. It can be zero.
	From ticker.Rate
	// Poisson spaces the arrivals at random, as those of independent users are. Otherwise they are even.
	Poisson bool
	// Seed makes Poisson arrivals repeatable. With 0 they differ in each Load.
	Seed uint64

	// These are as in [Config].
	Coarse bool
	Spin   time.Duration
	Clock  ticker.Clock
}

// ErrLoadEnded is what Next returns after a ramp down to a rate of zero.
var ErrLoadEnded = errors.New("pace: the load has ramped down to zero")

// A Load gives the turns of an open-loop load test. Their times are fixed by the
// first call: however late the callers come, no turn is dropped or moved. So a latency
// that is measured from the due time is free of coordinated omission.
//
// It is safe for concurrent use, and needs no closing.
type Load struct {
	pacer    *Pacer // counts nanoseconds
	arrivals arrivals
	turn     time.Duration // the time of the next turn, from the first
	after    time.Duration // that of the one after it
}

// NewLoad returns a Load.
func NewLoad(c LoadConfig) (*Load, error) {
	arrivals, err := newArrivals(c)
	if err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	pacer, err := New(Config{Rate: ticker.Every(time.Nanosecond), MakeUp: math.MaxInt64, Coarse: c.Coarse, Spin: c.Spin, Clock: c.Clock})
	if err != nil {
		return nil, err
	}
	l := &Load{pacer: pacer, arrivals: arrivals}
	l.after = l.arrivals.next()
	return l, nil
}

// Next blocks until the next turn, and returns when that was due, on the load's clock.
// The first turn is at once. If ctx ends first, Next returns ctx.Err() and takes no turn.
func (l *Load) Next(ctx context.Context) (due rt.Time, err error) {
	if l == nil || l.pacer == nil {
		return 0, errors.New("pace: the load is nil, or did not come from NewLoad")
	}
	ended := false
	l.pacer.mu.Lock()
	due, err = l.pacer.await(ctx, l.pacer.coarse, func(now int64) bool {
		ended = l.turn == never
		return ended || l.admit(now)
	})
	if ended {
		return 0, ErrLoadEnded
	}
	return due, err
}

func (l *Load) admit(now int64) bool {
	gap := l.after - l.turn
	if !l.pacer.ledger.admit(now, int64(gap)) {
		return false
	}
	l.turn = l.after
	l.after = max(l.arrivals.next(), l.turn) // rounding must not turn time back
	return true
}

// Since returns the time that has passed since due, on the load's clock.
func (l *Load) Since(due rt.Time) time.Duration { return l.pacer.clock.Now().Sub(due) }
