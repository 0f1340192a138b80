package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

func TestAnEndThatWasNotSeenCannotPass(t *testing.T) {
	for _, c := range []struct {
		name string
		play func(*task)
		want result.Verdict
		says string
	}{
		{"asleep past the end", func(t *task) { t.sleeps(5100*us, 3000*ms, 0) }, result.Pass, ""},
		{"a short shutdown", func(t *task) { t.exits(200 * ms) }, result.Pass, ""},
		{"its timer never fires", func(t *task) {
			t.sets(trace.Sleep, 5100*us, 6*ms)
			t.leaves(5100*us, trace.Sleeping)
		}, result.Incomplete, "may have hung"},
		{"in its main wait, without a timer", func(t *task) { t.leaves(5100*us, trace.Sleeping) }, result.Incomplete, "may have hung"},
		{"stuck in its work", func(*task) {}, result.Incomplete, "may have hung"},
		{"stuck, and then killed", func(t *task) { t.exits(300 * ms) }, result.Incomplete, "--duration"},
		{"stopped", func(t *task) {
			t.sets(trace.Sleep, 5100*us, 6*ms)
			t.leaves(5100*us, trace.Sleeping)
			t.isWoken(5500 * us)
			t.runs(5500 * us)
			t.leaves(5500*us, trace.Stopped)
		}, result.Fail, "unserved"},
		{"starved", func(t *task) {
			t.sets(trace.Sleep, 5100*us, 6*ms)
			t.leaves(5100*us, trace.Sleeping)
			t.expires(trace.Sleep, 6*ms, t)
		}, result.Fail, "unserved"},
		{"part of the trace is lost", func(t *task) {
			t.Read(begin+5100*us, grid.Never)
			t.broken = true
		}, result.Incomplete, "were lost"},
		{"a switch is hidden", func(t *task) {
			t.runs(6010 * us)
			t.exits(7 * ms)
		}, result.Incomplete, "BPF"},
	} {
		k := newKernel(t, Target{})
		thread := k.task(1, "loop")
		thread.loops(1, 5)
		c.play(thread)
		r := k.finish(500 * ms)
		if verdict(r, "max=1ms") != c.want || !strings.Contains(fmt.Sprint(r.Notes, r.Threads[0].Unaccounted), c.says) {
			t.Errorf("%s: %s, with %s and %q", c.name, r.Verdict, outcome(r), r.Notes)
		}
	}
}

func TestAStepOfTheWallClock(t *testing.T) {
	for name, c := range map[string]struct {
		clock    int64
		relative bool
		want     result.Verdict
	}{
		"on the monotonic clock": {0, false, result.Pass},
		"on the wall clock":      {utc, false, result.Incomplete},
		"for the time left":      {0, true, result.Incomplete},
	} {
		k := newKernel(t, Target{})
		thread := k.task(1, "loop")
		thread.clock, thread.relative = c.clock, c.relative
		thread.loops(1, 200)
		k.Read(begin+200*ms+20*us, grid.Never)
		k.offsets[rt.Realtime] -= 1300 * ms
		thread.clock = min(c.clock, k.offsets[rt.Realtime])
		thread.exits(thread.loops(201, 210))
		r := k.finish(211 * ms)
		if verdict(r, "max=8ms") != c.want || !strings.Contains(fmt.Sprint(r.Notes), "stepped by 1.3s") {
			t.Errorf("%s: %v, with %q", name, r.Limits, r.Notes)
		}
	}
}

// judged lists the threads that a limit without a name judges.
func judged(r *result.Result) (names []string) {
	for _, t := range r.Threads {
		if !t.Helper {
			names = append(names, t.Name)
		}
	}
	return names
}

func TestWhichThreadsAreJudged(t *testing.T) {
	named := map[string]ticker.Rate{"logger": ticker.Every(time.Millisecond)}
	for _, c := range []struct {
		target   Target
		realTime bool
		want     string
	}{
		{Target{}, false, "logger a-name-that-the"},
		{Target{}, true, "a-name-that-the"},
		{Target{Rate: ticker.Every(time.Millisecond)}, true, "a-name-that-the"},
		{Target{Rates: named}, true, "logger a-name-that-the"},
		{Target{Threads: []string{"logger"}}, true, "logger"},
		{Target{Threads: []string{"a-name-that-the-kernel-cuts"}}, false, "a-name-that-the"},
		{Target{Threads: []string{fmt.Sprint(program + 1)}}, true, "logger"},
	} {
		k := newKernel(t, c.target)
		logger, servo := k.task(1, "logger"), k.task(2, "a-name-that-the")
		if c.realTime {
			servo = k.realTimeTask(2, servo.name)
		}
		logger.exits(logger.loops(1, 20))
		servo.exits(servo.loops(10, 20))
		r := k.finish(21 * ms)
		if strings.Join(judged(r), " ") != c.want || verdict(r, "missed=0") != result.Pass {
			t.Errorf("%+v: %v are judged; %v, %q", c, judged(r), r.Limits, r.Notes)
		}
	}
}

func TestANameThatNoThreadHasCannotPass(t *testing.T) {
	for _, target := range []Target{{Threads: []string{"loop", "absent"}}, {Rates: map[string]ticker.Rate{"absent": ticker.Every(1e6)}}} {
		k := newKernel(t, target)
		thread := k.task(1, "loop")
		thread.exits(thread.loops(1, 9))
		r := k.finish(10 * ms)
		if verdict(r, "max=1s") != result.Incomplete || !strings.Contains(fmt.Sprint(r.Notes), `"absent"`) {
			t.Errorf("%+v: %s, %q", target, r.Verdict, r.Notes)
		}
	}
}

func TestARealTimeThreadWithoutCycles(t *testing.T) {
	for works, want := range map[int64]result.Verdict{30 * ms: result.Pass, 900 * ms: result.Incomplete} {
		k := newKernel(t, Target{})
		loop, other := k.realTimeTask(1, "loop"), k.realTimeTask(2, "other")
		loop.exits(loop.loops(1, 1000))
		other.runs(0)
		other.exits(other.waits(works, 1000*ms, 0))
		r := k.finish(1001 * ms)
		idle := slices.Contains(r.Program.IdleRealTime, "other")
		if verdict(r, "max=1ms") != want || idle != (want == result.Pass) {
			t.Errorf("after %d ns of work: %s, with %s", works, r.Verdict, outcome(r))
		}
	}
}

func TestOnlyTheProgramAndWhatItMakesAreWatched(t *testing.T) {
	k := newKernel(t, Target{})
	process := func(n int32, name string) *task {
		t := k.task(n, name)
		t.pid = t.tid
		return t
	}
	child, grandchild, stranger, heir := process(2, "child"), process(3, "grandchild"), process(4, "stranger"), process(2, "heir")
	k.task(1, "parent").forks(0, child)
	child.forks(0, grandchild)
	child.exits(child.loops(1, 5))
	grandchild.exits(grandchild.loops(2, 6))
	stranger.loops(1, 5)
	stranger.forks(7*ms, heir)
	heir.loops(8, 12)
	r := k.finish(13 * ms)
	if !slices.Equal(judged(r), []string{"child", "grandchild"}) {
		t.Errorf("got %v", judged(r))
	}
}

func TestALauncherIsNotJudged(t *testing.T) {
	for cycles, want := range map[int64]result.Verdict{0: result.Incomplete, 9: result.Pass} {
		k := newKernel(t, Target{})
		launcher, next := k.realTimeTask(0, "launcher"), k.task(0, "next")
		launcher.add(launcher.loops(1, 9), trace.Step{Kind: trace.Executed})
		next.loops(11, 10+cycles)
		next.exits(20 * ms)
		r := k.finish(21 * ms)
		if verdict(r, "max=1ms") != want || slices.Contains(judged(r), "launcher") {
			t.Errorf("with %d cycles after the exec: %s, and %v are judged", cycles, r.Verdict, judged(r))
		}
	}
}

func TestAnyNumberOfThreadsFitsInBoundedMemory(t *testing.T) {
	const threads = 20_000
	k := newKernel(t, Target{})
	for i := range int64(threads) {
		brief := k.task(int32(i+1), fmt.Sprint("job", i%100))
		brief.exits(brief.sleeps(brief.loops(1, 3), 4*ms, 10*us+i))
	}
	last := k.task(threads+1, "job0")
	last.exits(last.loops(30, 30+2*promoteAt))
	r := k.finish(31*ms + 2*promoteAt*ms)
	var cycles result.Count
	var worst result.Nanos
	names := map[string]bool{}
	for _, row := range r.Threads {
		cycles += row.Cycles
		worst = max(worst, row.Wake.Max)
		names[row.Name] = true
	}
	rows := len(r.Threads)
	if rows > maxRows+sharedRows+1 || len(names) != rows || len(k.members.byKernelTID)+len(k.members.byTID)+len(k.timeoutOwners) > 0 {
		t.Errorf("%d rows with %d names, and %d threads still followed", rows, len(names), len(k.members.byTID))
	}
	if cycles != 4*threads+2*promoteAt+1 || int64(worst) != 10*us+threads-1 || r.Threads[rows-1].Rate.N == 0 {
		t.Errorf("%d cycles up to %d ns, and the late loop has %+v", cycles, worst, r.Threads[rows-1].Rate)
	}
}

func TestSlackIsMeasured(t *testing.T) {
	k := newKernel(t, Target{})
	thread := k.task(1, "loop")
	thread.slack = 50 * us
	for i := int64(1); i <= 10; i++ {
		thread.sleeps(i*ms-700*us, i*ms, 60*us)
	}
	thread.exits(11 * ms)
	got := k.finish(11 * ms).Threads[0]
	if got.Watched.SlackLost != 500e3 || got.Slack != 50e3 {
		t.Errorf("got %+v", got.Watched)
	}
}

func TestTheWatchKeepsOffTheCPUsOfPinnedThreads(t *testing.T) {
	pinned := func(priority int, cpus ...int) machine.Thread { return machine.Thread{Priority: priority, CPUs: cpus} }
	all := rt.CPUSet{0, 1, 2}
	for _, c := range []struct {
		threads []machine.Thread
		want    rt.CPUSet
	}{
		{[]machine.Thread{pinned(0, 0, 1, 2), pinned(80, 2), pinned(0, 1)}, rt.CPUSet{0}},
		{[]machine.Thread{pinned(80, 2), pinned(0, 0, 1)}, rt.CPUSet{0, 1}},
		{[]machine.Thread{pinned(80, 2), pinned(80, 0, 1)}, all},
	} {
		got := spare(all, c.threads)
		if !slices.Equal(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestAThreadThatExitsInItsFirstTurnOnTheCPUIsForgotten(t *testing.T) {
	k := newKernel(t, Target{})
	brief := k.task(1, "brief")
	brief.runs(ms)
	brief.exits(2 * ms)
	k.finish(3 * ms)
	if len(k.members.byTID) > 0 || len(k.members.byKernelTID) > 0 {
		t.Errorf("still tracked: %v, %v", k.members.byTID, k.members.byKernelTID)
	}
}
