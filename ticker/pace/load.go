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

// A LoadConfig describes a Load. It needs a Rate or Stages.
type LoadConfig struct {
	// Rate is the rate of arrivals, once any ramp is over. It can be zero if there is a ramp down from
	// From: the load then ends with the ramp.
	Rate ticker.Rate
	// Ramp is how long the rate takes to change linearly from From to Rate.
	Ramp time.Duration
	// From is the rate at the start of the ramp. It can be zero.
	From ticker.Rate
	// Stages is a sequence of rates and ramps, to use in place of Rate and Ramp. The load ends when the last stage does.
	Stages []Stage
	// Poisson spaces the arrivals at random, like requests from independent users. Otherwise they are evenly spaced.
	Poisson bool
	// Seed makes Poisson arrivals repeatable. With a Seed of 0, each Load has different arrivals.
	Seed uint64

	// Coarse, Spin and Clock say how Next waits, and on which clock. They mean the same as in [Config].
	Coarse bool
	Spin   time.Duration
	Clock  ticker.Clock
}

// ErrLoadEnded is what Next returns after the last stage, or after a ramp down to a rate of zero.
var ErrLoadEnded = errors.New("pace: the load has ended")

// A Load schedules the arrivals (the requests) of an open-loop load test. The first call of Next fixes the due times of all
// arrivals. However late Next is called, no arrival is dropped or moved. So a latency that is measured from the due time is
// free of coordinated omission.
//
// It is safe for concurrent use, and needs no closing.
type Load struct {
	pacer *Pacer        // does the waiting; its rate is 1 per nanosecond, so a count is a duration
	lock  chan struct{} // a mutex that serves callers in order and can be cancelled; it guards the fields below

	arrivals         arrivals
	counted          time.Duration // the total counted at pacer; its next call is due this long after the load's start
	nextArrival      time.Duration // the time of the next arrival, from the start of the load
	arrivalAfterNext time.Duration // the time of the arrival after that
}

// NewLoad returns a Load, or an error if c is invalid.
func NewLoad(c LoadConfig) (*Load, error) {
	arrivals, err := newArrivals(c)
	if err != nil {
		return nil, fmt.Errorf("pace: %w", err)
	}
	pacer, err := New(Config{Rate: ticker.Every(time.Nanosecond), MakeUp: math.MaxInt64, Coarse: c.Coarse, Spin: c.Spin, Clock: c.Clock})
	if err != nil {
		return nil, err
	}
	l := &Load{pacer: pacer, lock: make(chan struct{}, 1), arrivals: arrivals}
	l.nextArrival = l.arrivals.next()
	l.arrivalAfterNext = max(l.arrivals.next(), l.nextArrival)
	return l, nil
}

// Next blocks until the next arrival is due, and returns its due time, on the load's clock. The first arrival
// is due at once, unless the first stage has no arrivals. After the last arrival, Next returns [ErrLoadEnded]. If ctx
// ends first, Next returns ctx.Err(), and leaves the arrival to the next call.
func (l *Load) Next(ctx context.Context) (due rt.Time, err error) {
	if l == nil || l.pacer == nil {
		return 0, errors.New("pace: the load is nil, or did not come from NewLoad")
	}
	select {
	case l.lock <- struct{}{}: // a channel serves its senders in order
		defer func() { <-l.lock }()
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case l.nextArrival == never:
		return 0, ErrLoadEnded
	case l.counted < l.nextArrival: // the time before the first arrival
		if _, err := l.countUpTo(ctx, l.nextArrival); err != nil {
			return 0, err
		}
	}
	due, err = l.countUpTo(ctx, l.arrivalAfterNext)
	if err == nil {
		l.nextArrival = l.arrivalAfterNext
		l.arrivalAfterNext = max(l.arrivals.next(), l.nextArrival) // rounding must not turn time back
	}
	return due, err
}

// countUpTo waits until l.counted has passed since the start of the load, and then raises l.counted to t. It returns the time at
// which the wait was due to end, on the load's clock.
func (l *Load) countUpTo(ctx context.Context, t time.Duration) (due rt.Time, err error) {
	turn, err := pacerSet{l.pacer}.wait(ctx, request{n: int64(t - l.counted)})
	if err == nil {
		l.counted = t
	}
	return turn.due, err
}

// Since returns the time that has passed since due, on the load's clock.
func (l *Load) Since(due rt.Time) time.Duration { return l.pacer.clock.Now().Sub(due) }
