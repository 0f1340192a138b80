package compare

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/takt/takt/internal/synthetic"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func run(seed uint64, base time.Duration, limits ...jitter.Limit) *Run {
	return Summarise(fmt.Sprint(seed), synthetic.Result(seed, 1, time.Minute, base), limits)
}

func TestChanceIsNoRegression(t *testing.T) {
	variation := 0
	for seed := range uint64(15) {
		c := Compare([]*Run{run(seed, 5000), run(seed+100, 5000)}, false, 0)
		if c.Regression != jitter.Pass {
			t.Errorf("seed %d: %v", seed, c.Rows[1].Changes)
		}
		if c.Rows[1].Changes[1] == Variation {
			variation++
		}
	}
	if variation == 0 {
		t.Error("no difference was put down to variation")
	}
}

func TestRegressions(t *testing.T) {
	before, slower := run(1, 5000), run(2, 6500)
	spiked := synthetic.Result(2, 1, time.Minute, 5000)
	spiked.Threads[0].Latency.Max = 10e6
	lost, short, noisy := run(2, 5000), run(2, 5000), run(1, 5000)
	lost.latency.Figures[1].Value, short.deadlines, noisy.latency.Figures[Max].parts[0] = -1, 5, 200
	cutShort, otherPeriod := run(2, 5000), run(2, 9000)
	cutShort.Complete, otherPeriod.Facts["period"] = false, "1ms"
	for name, tt := range map[string]struct {
		runs      []*Run
		tolerance float64
		want      jitter.Verdict
	}{
		"slower": {[]*Run{before, slower}, 0.1, jitter.Fail}, "tolerated": {[]*Run{before, slower}, 0.9, jitter.Pass}, "faster": {[]*Run{slower, before}, 0.1, jitter.Pass},
		"one spike":                    {[]*Run{before, Summarise("", spiked, nil)}, 0.1, jitter.Fail},
		"one spike, after a noisy run": {[]*Run{noisy, Summarise("", spiked, nil)}, 0.1, jitter.Fail},
		"off the histogram":            {[]*Run{before, lost}, 0.1, jitter.Incomplete}, "far shorter": {[]*Run{before, short}, 0.1, jitter.Incomplete},
		"cut short": {[]*Run{before, cutShort}, 0.1, jitter.Incomplete}, "not comparable": {[]*Run{before, otherPeriod}, 0.1, jitter.Incomplete},
	} {
		if c := Compare(tt.runs, false, tt.tolerance); c.Regression != tt.want {
			t.Errorf("%s: %v, with %v", name, c.Regression, c.Rows[1].Changes)
		}
	}
}

func TestFleet(t *testing.T) {
	limit, _ := jitter.ParseLimit("max=700us")
	good, fair, bad, lost := run(1, 4000, limit), run(2, 6000, limit), run(3, 9000, limit), &Run{Name: "lost", Err: errors.New("lost")}
	fair.Facts["bios"] = "old"
	for want, runs := range map[string][]*Run{"pass 1": {good, fair}, "incomplete lost": {good, fair, lost}, "fail 3": {good, bad, fair}} {
		c := Compare(runs, true, 0)
		if got := fmt.Sprint(c.Verdict, " ", c.Rows[0].Name); got != want || len(c.Differences) != 1 || c.Differences[0].Key != "bios" {
			t.Errorf("got %s, want %s; %+v", got, want, c.Differences)
		}
	}
}

func TestIncompleteRunNeverPassesTheGate(t *testing.T) {
	whole := run(1, 5000)
	for name, spoil := range map[string]func(*jitter.Result){
		"dropped samples":   func(r *jitter.Result) { r.Threads[0].Dropped = 1 },
		"unknown dropped":   func(r *jitter.Result) { r.Threads[0].Dropped = jitter.Unknown },
		"unfinished":        func(r *jitter.Result) { r.Threads[0].Unfinished = 1 },
		"unknown p99":       func(r *jitter.Result) { r.Threads[0].Latency.P99 = jitter.Unknown },
		"disturbed":         func(r *jitter.Result) { r.Ending = jitter.Disturbed },
		"judged incomplete": func(r *jitter.Result) { r.Verdict = jitter.Incomplete },
	} {
		r := synthetic.Result(1, 1, time.Minute, 5000)
		spoil(r)
		spoilt := Summarise(name, r, nil)
		for _, runs := range [][]*Run{{whole, spoilt}, {spoilt, whole}, {spoilt, spoilt}} {
			if c := Compare(runs, false, 0.1); c.Regression != jitter.Incomplete {
				t.Errorf("%s against %s: %v", runs[1].Name, runs[0].Name, c.Regression)
			}
		}
	}
}

type settableClock struct {
	ticker.Clock
	now rt.Time
}

func (c *settableClock) Now() rt.Time { return c.now }

// recorded returns ten seconds of tasks that start on time, and work for so long.
func recorded(works ...time.Duration) *Run {
	clock, rate := new(settableClock), ticker.Every(10*time.Millisecond)
	recorder := jitter.Recorder{Clock: clock}
	for task, work := range works {
		do := recorder.Wrap(fmt.Sprint("task", task), func(ticker.Tick) error {
			clock.now = clock.now.Add(work)
			return nil
		})
		for i := range int64(1000) {
			clock.now = rt.Time(rate.Offset(i))
			_ = do(ticker.Tick{Index: i, Due: clock.now, Start: clock.now, Rate: rate})
		}
	}
	return Summarise(fmt.Sprint(works), recorder.Result(), nil)
}

func TestWorkIsCompared(t *testing.T) {
	const us = time.Microsecond
	for _, tt := range []struct {
		before, after *Run
		want          jitter.Verdict
	}{
		{recorded(10 * us), recorded(900 * us), jitter.Fail},
		{recorded(900 * us), recorded(10 * us), jitter.Pass},
		{recorded(100 * us), recorded(105 * us), jitter.Pass},
		{recorded(100 * us), recorded(120 * us), jitter.Fail},
		{recorded(10*us, 2000*us), recorded(900*us, 2000*us), jitter.Fail},
	} {
		if c := Compare([]*Run{tt.before, tt.after}, false, 0.1); c.Regression != tt.want {
			t.Errorf("%s against %s: %v, with %v", tt.after.Name, tt.before.Name, c.Regression, c.Rows[1].Work)
		}
	}
}
