// Package clocks measures what it costs to read the time, and to enter the kernel.
package clocks

import (
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

const (
	rounds = 31
	calls  = 20_000 // in each round
)

// A Report holds the figures of every source.
type Report struct {
	Clocksource string   `json:"clocksource"`
	Rounds      int      `json:"rounds"`
	Calls       int      `json:"calls_per_round"`
	Overhead    float64  `json:"overhead_ns"` // of the measuring loop, for each call; already taken off
	Sources     []Source `json:"sources"`
}

// A Source is one way to read the time, or an empty system call.
type Source struct {
	Name string `json:"name"`
	// The cost of a call: the median round, the fastest and the slowest.
	Cost  float64 `json:"cost_ns"`
	Least float64 `json:"least_ns"`
	Most  float64 `json:"most_ns"`
	// Resolution is the unit that all readings differ by, and Step the least change seen between two.
	Resolution *float64 `json:"resolution_ns"`
	Step       *float64 `json:"step_ns"`
	// Frequency is a hardware counter's, measured against CLOCK_MONOTONIC.
	Frequency jitter.Count `json:"frequency_hz"`

	read    func() int64
	isClock bool
	costs   []float64
}

// Measure takes about a second.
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
		sources = slices.Insert(sources, 3, Source{Name: counterName, isClock: true, read: counter})
	}
	ticks, from := pair()
	var empty []float64
	for range rounds {
		empty = append(empty, cost(func() int64 { return 0 }))
		for i := range sources {
			sources[i].costs = append(sources[i].costs, cost(sources[i].read))
		}
	}
	ticksAfter, to := pair()

	source, _ := machine.Host.Text("sys/devices/system/clocksource/clocksource0/current_clocksource")
	slices.Sort(empty)
	r := Report{Clocksource: source, Rounds: rounds, Calls: calls, Overhead: empty[rounds/2]}
	if source == "" {
		r.Clocksource = machine.Unknown
	}
	for _, s := range sources {
		slices.Sort(s.costs)
		net := func(i int) float64 { return max(s.costs[i]-r.Overhead, 0) }
		s.Cost, s.Least, s.Most, s.Frequency = net(rounds/2), net(0), net(rounds-1), jitter.Unknown
		unit := 1.0
		if s.Name == counterName {
			unit = float64(to-from) / float64(ticksAfter-ticks)
			s.Frequency = jitter.Count(1e9 / unit)
		}
		if common, least := steps(s.read); s.isClock && common > 0 {
			s.Resolution, s.Step = new(float64(common)*unit), new(float64(least)*unit)
		}
		r.Sources = append(r.Sources, s)
	}
	return r
}

//go:noinline
func cost(read func() int64) float64 {
	from := rt.Now()
	for range calls {
		read()
	}
	return float64(rt.Now()-from) / calls
}

// steps returns the greatest common divisor of the changes between readings, and the least change.
func steps(read func() int64) (common, least int64) {
	for end := rt.Now().Add(20 * time.Millisecond); rt.Now() < end; {
		last := read()
		for range 1000 {
			now := read()
			if step := now - last; step > 0 {
				if least == 0 || step < least {
					least = step
				}
				for step != 0 {
					common, step = step, common%step
				}
				now = read() // without the time that all this took
			}
			last = now
		}
	}
	return common, least
}

// pair reads the counter and the clock at one instant, as nearly as a hundred tries can.
func pair() (ticks int64, at rt.Time) {
	for best, i := rt.Time(-1), 0; i < 100; i++ {
		before, now, after := rt.Now(), counter(), rt.Now()
		if best < 0 || after-before < best {
			best, ticks, at = after-before, now, before+(after-before)/2
		}
	}
	return ticks, at
}
