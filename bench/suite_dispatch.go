package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/takt/takt/ticker"
)

var _ = register(suite{
	name:     "dispatch",
	about:    "what the scheduler costs for each call",
	duration: time.Second,
	tables: []table{{
		title:   "empty callbacks",
		note:    "On the real clock every task is overdue, so the loop never sleeps. On the simulated one it sleeps before each call.",
		columns: []column{{"per call", nanoseconds}, {"allocations", hundredths}},
		contenders: []contender{
			{name: "1 task", inChild: dispatch(1, false)},
			{name: "10,000 tasks", inChild: dispatch(10_000, false)},
			{name: "1 task, simulated clock", inChild: dispatch(1, true)},
		},
		targets: []target{
			atMost("1 task", figure("1 task", "per call"), 100, nanoseconds),
			atMost("10,000 tasks", figure("10,000 tasks", "per call"), 500, nanoseconds),
			atMost("simulated clock (10 million ticks a second)", figure("1 task, simulated clock", "per call"), 100, nanoseconds),
		},
	}},
})

// dispatch returns a function that measures the cost per call of a ticker.Loop with the given number of empty tasks. If simulated is
// set, the loop runs on a simulated clock.
func dispatch(tasks int, simulated bool) func(time.Duration) (figures, error) {
	return func(d time.Duration) (figures, error) {
		var loop ticker.Loop
		if simulated {
			loop.Clock = ticker.NewSimClock(0)
		}
		const batch = 1 << 16 // calls between two readings of the clock; the first batch only warms up
		var calls int
		var cost costMeter
		do := func(ticker.Tick) error {
			calls++
			if calls == batch {
				cost.start()
			} else if calls%batch == 0 && time.Since(cost.from) >= d {
				return ticker.Stop
			}
			return nil
		}
		for i := range tasks {
			// The period is shorter than the time to call all tasks once, so on the real clock every task is always overdue.
			task := ticker.Task{Rate: ticker.Every(time.Duration(7 + i)), CatchUp: 1 << 30, Do: do}
			if _, err := loop.Add(task); err != nil {
				return nil, fmt.Errorf("task %d: %w", i, err)
			}
		}
		err := loop.Run(context.Background())
		return cost.perCall(calls - batch), err
	}
}

// A costMeter measures the mean time and allocations of many calls.
type costMeter struct {
	from    time.Time // when start was called
	mallocs uint64    // the process's allocation count at that time
}

func mallocs() uint64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.Mallocs
}

func (m *costMeter) start() {
	m.mallocs = mallocs()
	m.from = time.Now()
}

func (m *costMeter) perCall(calls int) figures {
	return figures{
		"per call":    float64(time.Since(m.from)) / float64(calls),
		"allocations": float64(mallocs()-m.mallocs) / float64(calls),
	}
}
