package compare

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A namedLoop is a thread of a program.
type namedLoop struct {
	name               string
	period, late, work time.Duration
}

// program returns the nth run of the loops, which lasts four seconds. Their times differ a little from run to run.
func program(n int, loops ...namedLoop) *Run {
	clock := new(settableClock)
	recorder := jitter.Recorder{Clock: clock}
	noise := time.Duration(n%5) * 100
	for _, loop := range loops {
		rate := ticker.Every(loop.period)
		do := recorder.Wrap(loop.name, func(ticker.Tick) error {
			clock.now = clock.now.Add(loop.work + noise)
			return nil
		})
		for i := range int64(4 * time.Second / loop.period) {
			due := rt.Time(rate.Offset(i))
			clock.now = due.Add(loop.late + noise)
			_ = do(ticker.Tick{Index: i, Due: due, Start: clock.now, Late: loop.late + noise, Rate: rate})
		}
	}
	r := recorder.Result()
	r.Start = time.Unix(int64(n+1), 0)
	r.Sampling.Watched = true
	delete(r.Obtained, "period")
	run := Summarise(fmt.Sprint("run", n), r, nil)
	run.Files = []string{run.Name}
	return run
}

func programGroup(first int, loops ...namedLoop) *Run {
	var runs []*Run
	for n := range minRuns {
		runs = append(runs, program(first+n, loops...))
	}
	return group(fmt.Sprint("group", first), runs)
}

func TestALoggerHidesNoRiseInALoop(t *testing.T) {
	logger := namedLoop{"logger", 10 * ms, 900 * us, ms}
	servo := namedLoop{"servo", ms, 10 * us, 22 * us}
	busier, later, slower := servo, servo, servo
	busier.work = 202 * us
	later.late = 90 * us
	slower.period = 1600 * us
	for _, tt := range []struct {
		before, after []namedLoop
		flag          string
		want          jitter.Verdict
		says          string
	}{
		{[]namedLoop{servo, logger}, []namedLoop{logger, servo}, "10%", jitter.Pass, "within the tolerance"},
		{[]namedLoop{servo, logger}, []namedLoop{busier, logger}, "work.p50=10%", jitter.Fail, "work p50 of servo (22.2µs to 203µs)"},
		{[]namedLoop{servo, logger}, []namedLoop{later, logger}, "p99=10%", jitter.Fail, "p99 of servo"},
		{[]namedLoop{servo, logger}, []namedLoop{slower, logger}, "10%", jitter.Incomplete, "the period of servo is 1ms in one and 1.6ms"},
		{[]namedLoop{servo, logger}, []namedLoop{servo, logger, {"new", 10 * ms, 0, 5 * ms}}, "work.p50=10%", jitter.Fail, "work p50 (1.01ms"},
		{[]namedLoop{servo}, []namedLoop{slower}, "10%", jitter.Incomplete, "the period of the loop is 1ms in one and 1.6ms"},
		{[]namedLoop{servo, logger}, []namedLoop{logger, {"new", ms, 0, 0}}, "10%", jitter.Incomplete, "does not show p50 of servo"},
	} {
		c := Compare([]*Run{programGroup(0, tt.before...), programGroup(10, tt.after...)}, allowing(t, tt.flag))
		text := fmt.Sprint(c.findings(), c.notes())
		if c.Overall() != tt.want || !strings.Contains(text, tt.says) {
			t.Errorf("want %s and %q, got %s: %s", tt.want, tt.says, c.Overall(), text)
		}
	}
}

func TestNothingIsComparedWithItself(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "a.json"), filepath.Join(t.TempDir(), "b.json")
	testenv.Check(t, os.WriteFile(file, []byte("{}"), 0o600))
	testenv.Check(t, os.Symlink(file, link))
	for _, paths := range [][]string{{file, file}, {file, link}, {dir, dir + "/"}, {dir, file}} {
		if _, err := List(paths); err == nil || !strings.Contains(err.Error(), "compared with itself") {
			t.Errorf("%v: %v", paths, err)
		}
	}
	servo := namedLoop{"servo", ms, 10 * us, 22 * us}
	for first, overlaps := range map[int]bool{minRuns - 1: true, minRuns: false} {
		err := CheckDistinct([]*Run{programGroup(0, servo), programGroup(first, servo)})
		if (err != nil) != overlaps {
			t.Errorf("from run %d on: %v", first, err)
		}
	}
}

func TestThreadsWithoutNamesOfTheirOwnAreToldApartByTheirJobs(t *testing.T) {
	thread := func(priority jitter.Count, period time.Duration) jitter.Thread {
		return jitter.Thread{Priority: priority, Rate: ticker.Every(period), Watched: &jitter.Watched{Name: "p"}}
	}
	r := &jitter.Result{Sampling: jitter.Sampling{Named: true}, Threads: []jitter.Thread{thread(80, ms), thread(80, ms), thread(0, 10*ms)}}
	got := slices.Sorted(maps.Keys(threadsByName(r)))
	if !slices.Equal(got, []string{"p (priority 0, every 10ms)", "p (priority 80, every 1ms)"}) {
		t.Errorf("got %q", got)
	}
}

func TestAGroupThatSometimesLacksAThreadCannotPass(t *testing.T) {
	logger, servo := namedLoop{"logger", 10 * ms, 900 * us, ms}, namedLoop{"servo", ms, 10 * us, 22 * us}
	runs := programGroup(0, servo, logger).members
	runs[0] = program(0, namedLoop{"renamed", ms, 10 * us, 22 * us}, logger)
	c := Compare([]*Run{group("before", runs), programGroup(10, servo, logger)}, allowing(t, "work.p50=10%"))
	if c.Overall() != jitter.Incomplete || !strings.Contains(fmt.Sprint(c.findings()), "servo is in only 4 of its 5 runs") {
		t.Errorf("%s: %v", c.Overall(), c.findings())
	}
}

func TestUnseenCyclesThatMayBeTheWorstCannotPass(t *testing.T) {
	for bound, want := range map[jitter.Nanos]jitter.Verdict{1000: jitter.Pass, 50e6: jitter.Incomplete} {
		after := synthetic.Result(1, 1, time.Minute, 5000)
		after.Threads[0].Unseen = 1
		after.Threads[0].UnseenMax = bound
		c := Compare([]*Run{run(1, 5000), Summarise("after", after, nil)}, allowing(t, "10%"))
		if c.Overall() != want {
			t.Errorf("within %v: %s", bound, c.Overall())
		}
	}
}
