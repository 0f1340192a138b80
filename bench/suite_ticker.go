package main

import (
	"context"
	"time"

	"github.com/takt/takt/ticker"
)

var _ = register(suite{
	name:  "ticker",
	about: "missed ticks without privilege, beside time.Ticker",
	tables: []table{{
		title:   "50µs, idle",
		note:    "Both are judged by the calls they make between the first one and the end of the run.",
		columns: []column{{"missed", percent}, {"CPU", percent}},
		contenders: []contender{
			{name: "ticker.Run", inChild: tickerRunMissed, unprivileged: true},
			{name: "time.Ticker", inChild: timeTickerMissed, unprivileged: true},
		},
		targets: []target{
			atMost("missed by ticker.Run", figure("ticker.Run", "missed"), 0.02, percent),
			atLeast("missed, time.Ticker / ticker.Run", ratio("missed", "time.Ticker", "ticker.Run"), 20, times),
		},
	}},
})

// A tally counts the calls within a window that opens with the first.
type tally struct {
	window time.Duration
	first  time.Time
	calls  int64
}

// call counts one call, or reports that the window has closed.
func (t *tally) call() (open bool) {
	if t.calls == 0 {
		t.first = time.Now()
	} else if time.Since(t.first) >= t.window {
		return false
	}
	t.calls++
	return true
}

func (t *tally) figures(period time.Duration) figures {
	return figures{"missed": missedShare(t.calls, t.window, period)}
}

func tickerRunMissed(d time.Duration) (figures, error) {
	t := tally{window: d}
	err := ticker.Run(context.Background(), ticker.Every(fastPeriod), func(ticker.Tick) error {
		if !t.call() {
			return ticker.Stop
		}
		return nil
	})
	return t.figures(fastPeriod), err
}

func timeTickerMissed(d time.Duration) (figures, error) {
	t := tally{window: d}
	ticks := time.NewTicker(fastPeriod)
	defer ticks.Stop()
	for range ticks.C {
		if !t.call() {
			break
		}
	}
	return t.figures(fastPeriod), nil
}
