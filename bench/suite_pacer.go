package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

const (
	workerRate      = 20_000 // calls a second
	coarsePacerName = "Pacer, Coarse"
)

// A waitFunc is a limiter's way to wait for n turns.
type waitFunc func(ctx context.Context, n int) error

var _ = register(suite{
	name:     "workers",
	about:    "the rate that workers get from one limiter at 20,000 a second, and its cost",
	rounds:   1,
	duration: 10 * time.Second,
	tables: []table{{
		title:      "64 workers, eight busy goroutines",
		columns:    []column{{"rate", percent}},
		contenders: workerContenders(64, 8),
		targets:    []target{atLeast("rate, Pacer", figure("Pacer", "rate"), 0.99, percent)},
	}, {
		title:      "one worker, idle",
		columns:    []column{{"rate", percent}, {"CPU", percent}},
		contenders: workerContenders(1, 0),
		targets:    []target{atLeast("rate, "+coarsePacerName, figure(coarsePacerName, "rate"), 0.99, percent)},
	}},
})

func workerContenders(workers, busy int) []contender {
	ours := func(coarse bool) func(time.Duration) (figures, error) {
		return func(d time.Duration) (figures, error) {
			p, err := pace.New(pace.Config{Rate: ticker.PerSecond(workerRate), Coarse: coarse})
			if err != nil {
				return nil, err
			}
			return workerFigures(p.Wait, workers, busy, d), nil
		}
	}
	peer := func(burst int) func(time.Duration) (figures, error) {
		return func(d time.Duration) (figures, error) {
			limiter := rate.NewLimiter(workerRate, burst)
			limiter.AllowN(time.Now(), burst-1) // the first burst is not free
			return workerFigures(limiter.WaitN, workers, busy, d), nil
		}
	}
	return []contender{
		{name: "Pacer", inChild: ours(false)},
		{name: coarsePacerName, inChild: ours(true)},
		{name: "x/time/rate, burst 1", inChild: peer(1)},
		{name: "x/time/rate, burst of 50 ms", inChild: peer(workerRate / 20)},
	}
}

// workerFigures counts the turns that workers get in d, beside goroutines that never block.
func workerFigures(wait waitFunc, workers, busy int, d time.Duration) figures {
	var group sync.WaitGroup
	var turns atomic.Int64
	end := time.Now().Add(d)
	for range workers {
		group.Go(func() {
			for wait(context.Background(), 1) == nil && time.Now().Before(end) {
				turns.Add(1)
			}
		})
	}
	for range busy {
		group.Go(func() {
			for time.Now().Before(end) {
			}
		})
	}
	group.Wait()
	return figures{"rate": float64(turns.Load()) / d.Seconds() / workerRate}
}
