package main

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const (
	fleetTasks     = 100_000
	spreadName     = "Loop, Spread, one Group"
	goroutinesName = "a time.Ticker and a goroutine each"
)

var _ = register(suite{
	name:     "fleet",
	about:    "100,000 tasks at 1 Hz, and the cost of changing tasks",
	rounds:   3,
	duration: 5 * time.Second,
	tables: []table{{
		title:   "100,000 tasks at 1 Hz",
		note:    "The tickers are started evenly over a second. Lateness counts from the third second. Memory is the live heap and the stacks.",
		columns: []column{{"p50", nanoseconds}, {"p99", nanoseconds}, {"memory", megabytes}, {"CPU", percent}},
		contenders: []contender{
			{name: spreadName, inChild: spreadFleet, unprivileged: true},
			{name: goroutinesName, inChild: goroutineFleet, unprivileged: true},
		},
		targets: []target{
			atLeast("p99, tickers / Loop", ratio("p99", goroutinesName, spreadName), 10, times),
			atMost("memory, Loop / tickers", ratio("memory", spreadName, goroutinesName), 0.5, times),
		},
	}, {
		title:      "a change, until the loop has applied it",
		columns:    []column{{"Add", nanoseconds}, {"SetRate", nanoseconds}, {"Remove", nanoseconds}},
		contenders: []contender{changesAmong(10), changesAmong(1000), changesAmong(1_000_000)},
	}},
})

// fleetWarmUp is how long the tasks get to start before the measurement begins.
const fleetWarmUp = 2 * time.Second

// liveMemory collects garbage, and returns the bytes in the live heap and the stacks.
func liveMemory() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// spreadFleet runs fleetTasks tasks on one ticker.Loop, and returns their lateness over d and the memory in use.
func spreadFleet(d time.Duration) (figures, error) {
	var loop ticker.Loop
	var recorder jitter.Recorder
	group := recorder.Group("fleet")
	for range fleetTasks {
		task := ticker.Task{Rate: ticker.PerSecond(1), Spread: true, Do: group.Wrap(func(ticker.Tick) error { return nil })}
		if _, err := loop.Add(task); err != nil {
			return nil, err
		}
	}
	ended := make(chan error, 1)
	go func() { ended <- loop.Run(context.Background()) }() // runs until the process ends
	time.Sleep(fleetWarmUp)
	recorder.Interval()
	select {
	case err := <-ended:
		return nil, err
	case <-time.After(d):
	}
	latency := recorder.Interval().Threads[0].Latency
	return figures{"p50": float64(latency.P50), "p99": float64(latency.P99), "memory": liveMemory()}, nil
}

// goroutineFleet is like spreadFleet, but gives each task a goroutine and a time.Ticker.
func goroutineFleet(d time.Duration) (figures, error) {
	begin := time.Now()
	var mu sync.Mutex
	late := make([]float64, 0, fleetTasks*(d/time.Second+1))
	for i := range fleetTasks {
		go func() { // runs until the process ends
			time.Sleep(time.Until(begin.Add(time.Duration(i) * time.Second / fleetTasks)))
			for due := range time.Tick(time.Second) { // a tick's value is when it was due
				waited := time.Since(due)
				since := due.Sub(begin)
				if since > fleetWarmUp && since < fleetWarmUp+d {
					mu.Lock()
					late = append(late, float64(waited))
					mu.Unlock()
				}
			}
		}()
	}
	time.Sleep(time.Until(begin.Add(fleetWarmUp + d + 100*time.Millisecond)))
	mu.Lock()
	defer mu.Unlock()
	f := percentiles(late)
	late = nil
	f["memory"] = liveMemory()
	return f, nil
}

// changesAmong returns a contender that times changes to a loop with the given number of tasks. A callback makes each change, and the
// loop applies the change before it calls the callback again.
func changesAmong(tasks int) contender {
	return contender{name: fmt.Sprint("among ", tasks), inChild: func(time.Duration) (figures, error) {
		const repeats = 100_000
		loop := ticker.Loop{Clock: ticker.NewSimClock(1)}
		task := ticker.Task{Rate: ticker.Every(1000 * time.Hour), Spread: true, Do: func(ticker.Tick) error { return nil }}
		handles := make([]*ticker.Handle, tasks)
		var err error
		for i := range handles {
			handles[i], err = loop.Add(task)
			if err != nil {
				return nil, err
			}
		}
		names := [...]string{"SetRate", "Remove", "Add"}
		f := figures{}
		var last rt.Time
		_, err = loop.Add(ticker.Task{Rate: ticker.Every(time.Nanosecond), Do: func(k ticker.Tick) (err error) {
			if k.Index > 0 {
				f[names[(k.Index-1)%3]] += float64(rt.Now()-last) / repeats
			}
			h := &handles[k.Index/3*7919%int64(tasks)] // a prime step spreads the changes over the loop's queue
			last = rt.Now()
			switch {
			case k.Index == 3*repeats:
				return ticker.Stop
			case k.Index%3 == 0:
				return (*h).SetRate(ticker.Every(500 * time.Hour))
			case k.Index%3 == 1:
				return (*h).Remove()
			}
			*h, err = loop.Add(task)
			return err
		}})
		if err != nil {
			return nil, err
		}
		return f, loop.Run(context.Background())
	}}
}
