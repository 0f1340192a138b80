package compare

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/takt/takt/internal/synthetic"
	"github.com/takt/takt/jitter"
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
