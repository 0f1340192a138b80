package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

// stopTrials is how many cancellations are timed at each period, in each round.
const stopTrials = 9

var stopPeriods = []time.Duration{fastPeriod, time.Millisecond, 10 * time.Millisecond, time.Second, 30 * time.Second}

var _ = register(suite{
	name:     "stop",
	about:    "time from cancelling the context to the return",
	duration: time.Second,
	tables: []table{
		stopTable("ticker.Run", func(ctx context.Context, r ticker.Rate) (func() error, error) {
			return func() error { return ticker.Run(ctx, r, func(ticker.Tick) error { return nil }) }, nil
		}),
		stopTable("jitter.Measure, which may still be setting up", func(ctx context.Context, r ticker.Rate) (func() error, error) {
			return func() error {
				_, err := jitter.Measure(ctx, jitter.Config{Rate: r, Duration: time.Hour})
				return err
			}, nil
		}),
		stopTable("a jitter.Run that has started", func(ctx context.Context, r ticker.Rate) (func() error, error) {
			run, err := jitter.Start(ctx, jitter.Config{Rate: r, Duration: time.Hour})
			return func() error {
				_, err := run.Wait()
				return err
			}, err
		}),
	},
})

// A prepareFunc prepares a loop or a measurement, and returns the call that lasts until ctx ends.
type prepareFunc func(ctx context.Context, r ticker.Rate) (run func() error, err error)

func stopTable(title string, prepare prepareFunc) table {
	t := table{
		title:   title,
		note:    fmt.Sprintf("Each round stops it %d times at each period.", stopTrials),
		columns: []column{{"typical", nanoseconds}, {"slowest", nanoseconds}},
	}
	for _, period := range stopPeriods {
		name := period.String()
		t.contenders = append(t.contenders, contender{name: name, inChild: func(d time.Duration) (figures, error) {
			return timeStops(d, prepare, ticker.Every(period))
		}})
		t.targets = append(t.targets, atMost("slowest at "+name, figure(name, "slowest"), float64(3*time.Millisecond), nanoseconds))
	}
	return t
}

// timeStops times stopTrials cancellations, in about d in all, and returns their median and maximum. Each trial runs a little longer
// than the one before, so that the cancellations fall at different phases of a period.
func timeStops(d time.Duration, prepare prepareFunc, r ticker.Rate) (figures, error) {
	var took []float64
	for i := range time.Duration(stopTrials) {
		const step = 1370 * time.Microsecond // not a multiple of any period
		stop, err := timeStop(d/stopTrials+i*step, prepare, r)
		if err != nil {
			return nil, err
		}
		took = append(took, float64(stop))
	}
	return figures{"typical": median(took), "slowest": slices.Max(took)}, nil
}

// timeStop runs prepare's call at rate r, and cancels it once the duration after has passed. It returns how long the call then took
// to return.
func timeStop(after time.Duration, prepare prepareFunc, r ticker.Rate) (time.Duration, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	run, err := prepare(ctx, r)
	if err != nil {
		return 0, err
	}
	cancelled := make(chan time.Time, 1)
	timer := time.AfterFunc(after, func() {
		cancelled <- time.Now()
		cancel()
	})
	defer timer.Stop()

	err = run()
	returned := time.Now()
	if err != nil && !errors.Is(err, context.Canceled) {
		return 0, err
	}
	if ctx.Err() == nil {
		return 0, errors.New("returned before it was cancelled")
	}
	return returned.Sub(<-cancelled), nil
}
