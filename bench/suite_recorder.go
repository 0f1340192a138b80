package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// recorderRepeats is how many times the same calls are made. A call's cost is its minimum over the repeats,
// because the machine is unlikely to interrupt the same call in every repeat.
const recorderRepeats = 4

var _ = register(suite{
	name:     "recorder",
	about:    "what a call of a Recorder costs, at worst",
	rounds:   1,
	duration: 2 * time.Minute, // only a timeout: the time is simulated
	tables:   []table{recorderTable()},
})

func recorderTable() table {
	t := table{
		title: "simulated time, with stalls of up to 2 s",
		note: fmt.Sprintf("The same calls are made %d times, each time on a new Recorder in fresh memory, "+
			"and a call's cost is its minimum. That keeps what a call always costs, "+
			"and drops the machine's interruptions, which the last column still has.", recorderRepeats),
		columns: []column{
			{"typical", nanoseconds}, {"slowest", nanoseconds}, {"slowest at, s", hundredths}, {"slowest with noise", nanoseconds},
		},
	}
	add := func(name string, period, length time.Duration) {
		t.contenders = append(t.contenders, contender{name: name, inChild: func(time.Duration) (figures, error) {
			return slowestCall(period, length), nil
		}})
		t.targets = append(t.targets, atMost("slowest call, "+name, figure(name, "slowest"), float64(5*time.Microsecond), nanoseconds))
	}
	add("a day at 10ms", 10*time.Millisecond, 24*time.Hour)
	add("five minutes at 50µs", fastPeriod, 5*time.Minute)
	return t
}

// slowestCall replays the ticks of a loop recorderRepeats times, and keeps the lowest cost of each call. The loop has the given period,
// and runs for length of simulated time. The figures are the median and the maximum of those costs, the simulated time of the slowest
// call, and the highest cost in any repeat ("with noise").
func slowestCall(period, length time.Duration) figures {
	minCost := slices.Repeat([]uint32{math.MaxUint32}, int(length/period))
	var calls int
	var slowest uint32
	var slowestAt, noisy time.Duration
	for range recorderRepeats {
		debug.FreeOSMemory() // so that the page faults caused by the Recorder recur in every repeat
		calls = 0
		slowest = 0
		replayTicks(period, length, func(at, cost time.Duration) {
			minCost[calls] = uint32(min(cost, time.Duration(minCost[calls])))
			noisy = max(noisy, cost)
			if minCost[calls] > slowest {
				slowest = minCost[calls]
				slowestAt = at
			}
			calls++
		})
	}
	slices.Sort(minCost[:calls])
	return figures{
		"typical":            float64(minCost[calls/2]),
		"slowest":            float64(slowest),
		"slowest at, s":      slowestAt.Seconds(),
		"slowest with noise": float64(noisy),
	}
}

// replayTicks feeds a new Recorder the ticks of a simulated loop with the given period and length. The ticks are the same on every
// replay. After each tick it calls onCall with the simulated time since the start, and the real time that the call cost.
func replayTicks(period, length time.Duration, onCall func(at, cost time.Duration)) {
	const begin = rt.Time(time.Hour)
	random := rand.New(rand.NewPCG(1, 2))
	clock := new(manualClock)
	recorder := jitter.Recorder{Clock: clock}
	call := recorder.Wrap("task", func(ticker.Tick) error {
		clock.now = clock.now.Add(period / 10)
		return nil
	})
	deadlines := int64(length / period)
	for next := int64(0); next < deadlines; {
		late := time.Duration(random.ExpFloat64() * float64(3*time.Microsecond))
		if next == 100 {
			late = 3 * time.Millisecond
		} else if random.Int64N(deadlines/200) == 0 { // about 200 stalls, with lengths spread evenly on a log scale
			late = 2 * time.Second >> random.IntN(16)
		}
		oldest := begin.Add(time.Duration(next) * period)
		clock.now = max(clock.now, oldest.Add(late))
		late = clock.now.Sub(oldest)
		missed := int64(late / period)
		tick := ticker.Tick{
			Index:  next + missed,
			Missed: missed,
			Due:    oldest.Add(time.Duration(missed) * period),
			Woke:   clock.now,
			Start:  clock.now,
			Late:   late,
			Rate:   ticker.Every(period),
		}
		from := rt.Now()
		_ = call(tick) // the callback has no error
		onCall(tick.Start.Sub(begin), rt.Now().Sub(from))
		next += missed + 1
	}
}

// A manualClock shows whatever time it was set to.
type manualClock struct{ now rt.Time }

func (c *manualClock) Now() rt.Time                            { return c.now }
func (c *manualClock) SleepUntil(t rt.Time, _ <-chan struct{}) { c.now = t }
