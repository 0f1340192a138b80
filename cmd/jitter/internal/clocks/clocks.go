// Package clocks measures what it costs to read the time, and to enter the kernel.
package clocks

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

const (
	rounds = 31     // the number of times that each source is timed; odd, so that one round is the median
	calls  = 20_000 // the number of calls in a round; few enough that most rounds have no interrupt
)

// A Report holds the measurements of every [Source].
type Report struct {
	Clocksource string   `json:"clocksource"` // the kernel's current clocksource
	Rounds      int      `json:"rounds"`
	Calls       int      `json:"calls_per_round"`
	Overhead    float64  `json:"overhead_ns"` // the measuring loop's own cost per call, already subtracted from each source's costs
	Sources     []Source `json:"sources"`
}

// A Source is one way to read the time, or an empty system call.
type Source struct {
	Name string `json:"name"`
	// The nanoseconds per call in the median round, the fastest round and the slowest round.
	Cost    float64 `json:"cost_ns"`
	MinCost float64 `json:"least_ns"`
	MaxCost float64 `json:"most_ns"`
	// Resolution is the greatest common divisor of the changes between readings, and Step the smallest change seen. Both are in
	// nanoseconds. They are nil if the source is not a clock, or never changed.
	Resolution *float64 `json:"resolution_ns"`
	Step       *float64 `json:"step_ns"`
	// Frequency is the hardware counter's rate in Hz, measured against CLOCK_MONOTONIC. It is Unknown for the other sources.
	Frequency jitter.Count `json:"frequency_hz"`

	read    func() int64
	isClock bool      // false for the empty system call
	costs   []float64 // the nanoseconds per call in each round, including the loop's overhead
}

// Measure times every source. It takes about a second.
func Measure() Report {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	sources := []Source{
		{Name: "time.Now", isClock: true, read: func() int64 { return time.Now().UnixNano() }},
		{Name: "rt.Now", isClock: true, read: func() int64 { return int64(rt.Now()) }},
		{Name: "clock_gettime system call", isClock: true, read: func() int64 { return int64(rt.Boot.Now()) }},
		{Name: "getppid system call", read: func() int64 { return int64(os.Getppid()) }},
	}
	if counterName != "" {
		// The hardware counter is listed with the clocks, before getppid.
		sources = slices.Insert(sources, len(sources)-1, Source{Name: counterName, isClock: true, read: counter})
	}
	ticksBefore, from := readCounterAndClock()
	var loopCosts []float64
	for range rounds {
		loopCosts = append(loopCosts, measureCost(func() int64 { return 0 }))
		for i := range sources {
			sources[i].costs = append(sources[i].costs, measureCost(sources[i].read))
		}
	}
	ticksAfter, to := readCounterAndClock()

	clocksource, _ := machine.Host.Text(machine.ClocksourceFile)
	slices.Sort(loopCosts)
	r := Report{Clocksource: cmp.Or(clocksource, machine.Unknown), Rounds: rounds, Calls: calls, Overhead: loopCosts[rounds/2]}
	for _, s := range sources {
		slices.Sort(s.costs)
		s.Cost = max(s.costs[rounds/2]-r.Overhead, 0)
		s.MinCost = max(s.costs[0]-r.Overhead, 0)
		s.MaxCost = max(s.costs[rounds-1]-r.Overhead, 0)
		s.Frequency = jitter.Unknown
		nanosPerUnit := 1.0
		if s.Name == counterName {
			nanosPerUnit = float64(to-from) / float64(ticksAfter-ticksBefore)
			s.Frequency = jitter.Count(float64(time.Second) / nanosPerUnit)
		}
		resolution, minStep := measureSteps(s.read)
		if s.isClock && resolution > 0 {
			s.Resolution = new(float64(resolution) * nanosPerUnit)
			s.Step = new(float64(minStep) * nanosPerUnit)
		}
		r.Sources = append(r.Sources, s)
	}
	return r
}

// measureCost returns the nanoseconds that one call of read takes. If it were inlined, the
// compiler could remove the empty call that measures the loop.
//
//go:noinline
func measureCost(read func() int64) float64 {
	from := rt.Now()
	for range calls {
		read()
	}
	return float64(rt.Now()-from) / calls
}

// measureSteps calls read repeatedly. It returns the greatest common divisor of the changes between readings, and the smallest
// change, both in the unit of read. Both are 0 if the reading never increased.
func measureSteps(read func() int64) (resolution, minStep int64) {
	const (
		duration = 20 * time.Millisecond // two ticks of the coarsest kernel clock, at 100 Hz
		batch    = 1000                  // readings between checks of the end time, each of which would lengthen a step
	)
	end := rt.Now().Add(duration)
	for rt.Now() < end {
		last := read()
		for range batch {
			now := read()
			step := now - last
			if step > 0 {
				if minStep == 0 || step < minStep {
					minStep = step
				}
				resolution = grid.GCD(resolution, step)
				now = read() // so that the next step leaves out this arithmetic
			}
			last = now
		}
	}
	return resolution, minStep
}

// readCounterAndClock returns readings of the hardware counter and of CLOCK_MONOTONIC from nearly the same instant. It reads the
// counter between two clock readings many times, and keeps the try that took the least time.
func readCounterAndClock() (ticks int64, at rt.Time) {
	const tries = 100
	quickest := rt.Time(math.MaxInt64)
	for range tries {
		before := rt.Now()
		reading := counter()
		took := rt.Now() - before
		if took < quickest {
			quickest = took
			ticks = reading
			at = before + took/2
		}
	}
	return ticks, at
}
