package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func run(seed uint64, base time.Duration, limits ...jitter.Limit) *Run {
	return Summarise(fmt.Sprint(seed), synthetic.Result(seed, 1, time.Minute, base), limits)
}

func TestChanceIsNoRegression(t *testing.T) {
	variation, undecided := 0, 0
	for seed := range uint64(15) {
		c := Compare([]*Run{run(seed, 5000), run(seed+100, 5000)}, Options{Tolerance: 0})
		if c.regression == jitter.Incomplete {
			undecided++
		}
		if c.regression == jitter.Fail || undecided > 1 { // each of five figures is tested at alpha
			t.Errorf("seed %d: %v", seed, c.rows[1].Outcomes)
		}
		if c.rows[1].Outcomes[p99].Change == changeVariation {
			variation++
		}
	}
	if variation == 0 {
		t.Error("no difference was put down to variation")
	}
}

func TestRegressions(t *testing.T) {
	before := run(1, 5000)
	slower := run(2, 6500)
	result := synthetic.Result(2, 1, time.Minute, 5000)
	result.Threads[0].Latency.Max = 10e6
	spiked := Summarise("", result, nil)
	lost := run(2, 5000)
	lost.latency.Figures[1].Value = -1
	short := run(2, 5000)
	short.deadlines = 5
	noisy := run(1, 5000)
	noisy.latency.Figures[maximum].parts[0] = 200
	cutShort := run(2, 5000)
	cutShort.Complete = false
	otherPeriod := run(2, 9000)
	otherPeriod.Facts["period"] = "1ms"
	for name, tt := range map[string]struct {
		runs      []*Run
		tolerance float64
		want      jitter.Verdict
	}{
		"slower":                       {[]*Run{before, slower}, 0.1, jitter.Incomplete},
		"grossly slower":               {[]*Run{before, run(2, 11000)}, 0.1, jitter.Fail},
		"tolerated":                    {[]*Run{before, slower}, 0.9, jitter.Pass},
		"faster":                       {[]*Run{slower, before}, 0.1, jitter.Pass},
		"one spike":                    {[]*Run{before, spiked}, 0.1, jitter.Pass},
		"one spike, after a noisy run": {[]*Run{noisy, spiked}, 0.1, jitter.Pass},
		"off the histogram":            {[]*Run{before, lost}, 0.1, jitter.Incomplete},
		"far shorter":                  {[]*Run{before, short}, 0.1, jitter.Incomplete},
		"cut short":                    {[]*Run{before, cutShort}, 0.1, jitter.Incomplete},
		"not comparable":               {[]*Run{before, otherPeriod}, 0.1, jitter.Incomplete},
	} {
		c := Compare(tt.runs, Options{Tolerance: tt.tolerance})
		if c.regression != tt.want {
			t.Errorf("%s: %v, with %v", name, c.regression, c.rows[1].Outcomes)
		}
	}
}

func TestFleet(t *testing.T) {
	limit, _ := jitter.ParseLimit("max=700us")
	good := run(1, 4000, limit)
	fair := run(2, 6000, limit)
	bad := run(3, 9000, limit)
	lost := &Run{Name: "lost", Err: errors.New("lost")}
	fair.Facts["bios"] = "old"
	for want, runs := range map[string][]*Run{
		"pass 1":          {good, fair},
		"incomplete lost": {good, fair, lost},
		"fail 3":          {good, bad, fair},
	} {
		c := Compare(runs, Options{Limits: []jitter.Limit{limit}})
		got := fmt.Sprint(c.verdict, " ", c.rows[0].Name)
		if got != want || len(c.differences) != 1 || c.differences[0].Key != "bios" {
			t.Errorf("got %s, want %s; %+v", got, want, c.differences)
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
			c := Compare(runs, Options{Tolerance: 0.1})
			if c.regression != jitter.Incomplete {
				t.Errorf("%s against %s: %v", runs[1].Name, runs[0].Name, c.regression)
			}
		}
	}
}

// recorded returns ten seconds of tasks that start on time, each of which works for one of works.
func recorded(works ...time.Duration) *Run {
	clock := new(settableClock)
	rate := ticker.Every(10 * time.Millisecond)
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
	for _, tt := range []struct {
		before, after *Run
		want          jitter.Verdict
	}{
		{recorded(10 * us), recorded(900 * us), jitter.Fail},
		{recorded(900 * us), recorded(10 * us), jitter.Pass},
		{recorded(100 * us), recorded(105 * us), jitter.Pass},
		{recorded(100 * us), recorded(120 * us), jitter.Incomplete},
		{recorded(10*us, 2000*us), recorded(900*us, 2000*us), jitter.Fail},
	} {
		c := Compare([]*Run{tt.before, tt.after}, Options{Tolerance: 0.1})
		if c.regression != tt.want {
			t.Errorf("%s against %s: %v, with %v", tt.after.Name, tt.before.Name, c.regression, c.rows[1].Outcomes)
		}
	}
}

func TestPartsAreFoundOnlyWhereTheyAreUsed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "run.json")
	saved := testenv.Must(json.Marshal(synthetic.Result(1, 1, time.Minute, 5000)))
	testenv.Check(t, os.WriteFile(file, saved, 0o600))
	for _, tt := range []struct {
		files       int
		gated, want bool
	}{
		{2, false, true},
		{3, true, true},
		{3, false, false},
	} {
		runs := Load(slices.Repeat(testenv.Must(List([]string{file})), tt.files), 0, Options{Gated: tt.gated})
		testenv.Check(t, runs[0].Err)
		got := len(runs[0].latency.Figures[maximum].parts) == maxParts
		if got != tt.want {
			t.Errorf("%+v: parts were found: %v", tt, got)
		}
	}
}
