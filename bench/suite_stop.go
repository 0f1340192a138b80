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

const stopTrials = 9

var stopPeriods = []time.Duration{fastPeriod, time.Millisecond, 10 * time.Millisecond, time.Second, 30 * time.Second}

var _ = register(suite{
	name:     "stop",
	about:    "time from cancelling the context to the return",
	duration: time.Second,
	tables: []table{
		stopTable("ticker.Run", func(ctx context.Context, r ticker.Rate) error {
			return ticker.Run(ctx, r, func(ticker.Tick) error { return nil })
		}),
		stopTable("jitter.Measure", func(ctx context.Context, r ticker.Rate) error {
			_, err := jitter.Measure(ctx, jitter.Config{Rate: r, Duration: time.Hour})
			return err
		}),
	},
})

func stopTable(title string, run func(context.Context, ticker.Rate) error) table {
	t := table{
		title:   title,
		note:    fmt.Sprintf("Each round stops it %d times at each period.", stopTrials),
		columns: []column{{"typical", nanoseconds}, {"slowest", nanoseconds}},
	}
	for _, period := range stopPeriods {
		name := period.String()
		t.contenders = append(t.contenders, contender{name: name, inChild: func(d time.Duration) (figures, error) {
			return timeStops(d, func(ctx context.Context) error { return run(ctx, ticker.Every(period)) })
		}})
		t.targets = append(t.targets, atMost("slowest at "+name, figure(name, "slowest"), float64(3*time.Millisecond), nanoseconds))
	}
	return t
}

// timeStops spreads its trials over about d. Each runs a little longer than the
// last, so that the cancellations fall on different parts of a period.
func timeStops(d time.Duration, run func(context.Context) error) (figures, error) {
	var took []float64
	for i := range time.Duration(stopTrials) {
		const step = 1370 * time.Microsecond // not a multiple of any period
		stop, err := timeStop(d/stopTrials+i*step, run)
		if err != nil {
			return nil, err
		}
		took = append(took, float64(stop))
	}
	return figures{"typical": median(took), "slowest": slices.Max(took)}, nil
}

func timeStop(after time.Duration, run func(context.Context) error) (time.Duration, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cancelled := make(chan time.Time, 1)
	timer := time.AfterFunc(after, func() {
		cancelled <- time.Now()
		cancel()
	})
	defer timer.Stop()

	err := run(ctx)
	returned := time.Now()
	if err != nil && !errors.Is(err, context.Canceled) {
		return 0, err
	}
	if ctx.Err() == nil {
		return 0, errors.New("returned before it was cancelled")
	}
	return returned.Sub(<-cancelled), nil
}
