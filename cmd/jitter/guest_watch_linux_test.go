package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// guestWatchMaxUnseen is how many wake-ups a stall can hide. One that comes before a loop has first blocked may not count.
const guestWatchMaxUnseen = 2

// guestWatchStart starts a watch that no delay can fail.
func guestWatchStart(t *testing.T, words ...string) *guestRun {
	path := filepath.Join(t.TempDir(), "run.json")
	args := append([]string{"watch", "--limit", "max=100h", "--json", path}, words...)
	return &guestRun{Process: guest.Start(t, "jitter", args...), t: t, json: path}
}

// guestWatchThread returns the thread with that ID, or nil.
func guestWatchThread(result jitter.Result, tid int) *jitter.Thread {
	i := slices.IndexFunc(result.Threads, func(thread jitter.Thread) bool { return thread.Watched.TID == tid })
	if i < 0 {
		return nil
	}
	return &result.Threads[i]
}

// guestWatchExpectLoop checks that a loop was seen, but for at most unseen wake-ups, and that no clock was taken for another.
func guestWatchExpectLoop(t *testing.T, result jitter.Result, loop guestWatchLoop, unseen jitter.Count) {
	t.Helper()
	thread := guestWatchThread(result, loop.TID)
	if thread == nil {
		t.Errorf("%s is not seen", loop.name())
		return
	}
	seen, worst := thread.Wake.Count, thread.Wake.Max
	var missed jitter.Count
	if thread.Rate.N != 0 { // steps of the clock, or stalls, can come too often for the deadlines to show a period
		worst = max(worst, thread.Latency.Max)
		missed = thread.Missed
	}
	t.Logf("%s: %d of %d wake-ups, %d missed, p50 %v, at worst %v", loop.name(), seen, loop.Wakeups, missed, thread.Wake.P50, worst)
	if seen > loop.Wakeups || seen < loop.Wakeups-unseen {
		t.Errorf("%s: the count is wrong", loop.name())
	}
	mostlyUnseen := 2*thread.Unseen >= seen // such cycles count as 0
	if (thread.Wake.P50 <= 0 && !mostlyUnseen) || worst.Duration() > loop.Span {
		t.Errorf("%s: the deadlines are wrong", loop.name())
	}
	const offGrid = 10 // a step of the clock can end a wait early
	deadlines := jitter.Count(loop.Span/guestWatchPeriod) + offGrid
	if loop.Wakeups+missed > deadlines {
		t.Errorf("%s: of at most %d deadlines, some that it served count as missed", loop.name(), deadlines)
	}
}

func TestGuestWatchSeesWhatCyclictestCounts(t *testing.T) {
	guest.Only(t)
	ways := []string{"", "-r", "-x"} // absolute sleeps, relative ones, and a POSIX timer
	script := `for way; do cyclictest -q -t1 -a3 -p80 -i5000 -l100 $way || exit; done`
	run := guestWatchStart(t, append([]string{"--", "sh", "-c", script, "sh"}, ways...)...)
	result := run.expect(jitter.Pass)
	summaries := regexp.MustCompile(`T: 0 \( *(\d+)\).* C: *(\d+) .*`).FindAllStringSubmatch(run.Stdout(), -1)
	if len(summaries) != len(ways) {
		t.Fatalf("cyclictest gave %d summaries", len(summaries))
	}
	for i, own := range summaries {
		tid, cycles := testenv.Must(strconv.Atoi(own[1])), jitter.Count(testenv.Must(strconv.Atoi(own[2])))
		seen := guestWatchThread(result, tid)
		if seen == nil {
			t.Fatalf("%q: thread %d is not seen", ways[i], tid)
		}
		t.Logf("%q: %d wake-ups under %v %v, at worst %v; %s", ways[i], seen.Wake.Count, seen.Policy, seen.Priority, seen.Wake.Max, own[0])
		if seen.Wake.Count > cycles || seen.Wake.Count < cycles-guestWatchMaxUnseen {
			t.Errorf("%q: the counts differ", ways[i])
		}
	}
}

func TestGuestWatchTellsTheClocksApart(t *testing.T) {
	guest.Only(t)
	guest.SetTAIOffset(t, 37)
	loops := []guestWatchLoop{
		{Way: "early", Clock: unix.CLOCK_REALTIME},
		{Way: "sleep", Clock: unix.CLOCK_REALTIME},
		{Way: "sleep", Clock: unix.CLOCK_TAI},
		{Way: "timerfd", Clock: unix.CLOCK_MONOTONIC},
		{Way: "timerfd", Clock: unix.CLOCK_REALTIME},
		{Way: "futex", Clock: unix.CLOCK_MONOTONIC},
		{Way: "futex", Clock: unix.CLOCK_REALTIME},
	}
	result := guestWatchLoops(t, loops, func() { time.Sleep(time.Second) })
	for _, loop := range loops[1:] {
		guestWatchExpectLoop(t, result, loop, guestWatchMaxUnseen)
	}
	thread := guestWatchThread(result, loops[0].TID)
	if thread == nil || thread.Rate.N != 0 || thread.Wake.Max.Duration() > loops[0].Span {
		t.Errorf("waits that another thread ended should be cycles without deadlines: %+v", thread)
	}
}

func TestGuestWatchNamesThePlantedTask(t *testing.T) {
	guest.Only(t)
	for _, c := range []struct {
		name, migration string
		loop            guestWatchLoop
	}{
		{"that outranks a sleeper", "0", guestWatchLoop{Way: "sleep", Clock: unix.CLOCK_MONOTONIC, Priority: 80}},
		{"whose timer fires on another CPU", "1", guestWatchLoop{Way: "sleep", Clock: unix.CLOCK_MONOTONIC, Priority: 80}},
		// Under PREEMPT_RT a timerfd expires in a kernel thread, which the planted task outranks though the loop outranks both.
		{"that holds up a timerfd", "0", guestWatchLoop{Way: "timerfd", Clock: unix.CLOCK_MONOTONIC, Priority: 95}},
	} {
		t.Run(c.name, func(t *testing.T) {
			guest.Set(t, "/proc/sys/kernel/timer_migration", c.migration)
			var intervals []busyInterval
			loops := []guestWatchLoop{c.loop}
			result := guestWatchLoops(t, loops, func() { intervals = plant(t) })
			thread := guestWatchThread(result, loops[0].TID)
			if thread == nil {
				t.Fatal("the loop is not seen")
			}
			expectPlanted(t, jitter.Result{Threads: []jitter.Thread{*thread}}, intervals)
		})
	}
}

func TestGuestWatchTakesNoStepOfTheClockForASpike(t *testing.T) {
	guest.Only(t)
	guest.SetTAIOffset(t, 37)
	loops := []guestWatchLoop{
		{Way: "sleep", Clock: unix.CLOCK_MONOTONIC},
		{Way: "sleep", Clock: unix.CLOCK_REALTIME},
		{Way: "sleep", Clock: unix.CLOCK_TAI},
		{Way: "timerfd", Clock: unix.CLOCK_REALTIME},
		{Way: "futex", Clock: unix.CLOCK_REALTIME},
	}
	// The first makes each clock look like the other. The last wakes the loops that the step back has put to sleep for a minute.
	steps := []time.Duration{37 * time.Second, time.Hour, -time.Minute, time.Hour}
	result := guestWatchLoops(t, loops, func() {
		for _, step := range steps {
			guest.StepClock(t, step)
			time.Sleep(300 * time.Millisecond)
		}
	})
	guestWatchExpectLoop(t, result, loops[0], guestWatchMaxUnseen)
	for _, loop := range loops[1:] {
		guestWatchExpectLoop(t, result, loop, loop.Wakeups) // the wake-ups near a step are no samples
	}
}

func TestGuestWatchPassesNoLoopThatAStepOfTheClockHasDelayed(t *testing.T) {
	guest.Only(t)
	const delay = 3 * time.Second
	loops := []guestWatchLoop{{Way: "sleep", Clock: unix.CLOCK_REALTIME}}
	result := guestWatchLoops(t, loops, func() {
		guest.StepClock(t, -delay)
		time.Sleep(delay + 300*time.Millisecond)
	})
	result.Judge(testenv.Must(jitter.ParseLimit("max=2s")))
	hasNote := slices.ContainsFunc(result.Notes, func(note string) bool { return strings.Contains(note, "was stepped") })
	if result.Verdict == jitter.Pass || !hasNote {
		t.Errorf("%s, with the notes %q", result.Verdict, result.Notes)
	}
}
