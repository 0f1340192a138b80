package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// outcome sums up the rows, with times in µs.
func outcome(rows []result.Thread) string {
	var parts []string
	for _, r := range rows {
		text := fmt.Sprintf("%d cycles, max %d", r.Cycles, int64(r.Wake.Max.OrZero())/us)
		if r.Rate.N > 0 {
			period := r.Rate.Per.Round(time.Microsecond)
			text += fmt.Sprintf(", every %v, %d missed, latency %d", period, r.Missed, int64(r.Latency.Max)/us)
		}
		if r.Unfinished > 0 {
			text += ", unfinished"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

// timerfdLoop reads a timerfd with an interval of 1 ms, each time that it is woken.
func timerfdLoop(t *task, first, last int64) {
	for i := first; i <= last; i++ {
		t.leaves(i*ms-900*us, trace.Sleeping)
		t.expires(trace.Notify, i*ms, t)
		t.arrives(i*ms + 10*us)
		t.sets(trace.Notify, i*ms+12*us, (i+1)*ms)
	}
}

var waits = []struct {
	name string
	play func(*task)
	want string
}{
	{name: "no wait", play: func(t *task) { t.leaves(0, trace.Sleeping) }, want: "0 cycles, max 0"},
	{name: "a loop", play: func(t *task) { t.loops(1, 9) }, want: "9 cycles, max 10, every 1ms, 0 missed, latency 10"},
	{name: "ended early, and slow to run", want: "0 cycles, max 0", play: func(t *task) {
		t.sets(trace.Sleep, 0, ms)
		t.leaves(0, trace.Sleeping)
		t.isWoken(ms - us)
		t.expires(trace.Sleep, ms)
		t.arrives(5 * ms)
	}},
	{name: "woken by something else when it was overdue", want: "1 cycles, max 4000", play: func(t *task) {
		t.sets(trace.Sleep, 0, ms)
		t.leaves(0, trace.Sleeping)
		t.isWoken(4 * ms)
		t.arrives(5 * ms)
	}},
	{name: "expired before it slept, and then waited for something else", want: "1 cycles, max 2", play: func(t *task) {
		t.sets(trace.Sleep, 0, us)
		t.expires(trace.Sleep, 3*us, t)
		t.leaves(ms, trace.Sleeping)
		t.isWoken(9 * ms)
		t.arrives(9 * ms)
	}},
	{name: "a driver's sleep", want: "0 cycles, max 0", play: func(t *task) {
		t.sets(trace.Sleep, 0, ms)
		t.leaves(0, trace.Blocked)
		t.expires(trace.Sleep, ms, t)
		t.arrives(2 * ms)
	}},
	{name: "a deadline long past, and one served already", want: "2 cycles, max 10", play: func(t *task) {
		t.sleeps(0, -begin+1, 0)
		t.sleeps(0, ms, 10*us)
		t.sleeps(2*ms, 3*ms, 10*us)
		t.sleeps(8*ms, ms, 0)
	}},
	{name: "a wake-up that is not on record", want: "1 cycles, max 30", play: func(t *task) {
		t.sets(trace.Sleep, 0, ms)
		t.leaves(0, trace.Sleeping)
		t.arrives(ms + 30*us)
	}},
	{name: "on UTC, woken early after more than TAI is ahead", want: "0 cycles, max 0", play: func(t *task) {
		t.clock = utc
		t.sets(trace.Sleep, 0, 60_000*ms)
		t.leaves(0, trace.Sleeping)
		t.isWoken(40_000 * ms)
		t.arrives(40_000 * ms)
	}},
	{name: "on UTC, for as long as TAI is ahead", want: "1 cycles, max 10", play: func(t *task) {
		t.clock = utc
		t.sleeps(0, 37_000*ms, 10*us)
	}},
	{name: "on TAI", want: "1 cycles, max 10", play: func(t *task) {
		t.clock = tai
		t.sleeps(0, ms, 10*us)
	}},
	{name: "on UTC, which is stepped past the deadline", want: "0 cycles, max 0", play: func(t *task) {
		t.clock = utc
		t.sets(trace.Sleep, 5000*ms, 6000*ms)
		t.leaves(5000*ms, trace.Sleeping)
		t.clock += 3000 * ms
		t.offsets[rt.Realtime] = t.clock
		t.expires(trace.Sleep, 5500*ms, t)
		t.arrives(5500 * ms)
	}},
	{name: "a stall, and catching up", want: "12 cycles, max 2500, every 1ms, 0 missed, latency 2500", play: func(t *task) {
		woke := t.sleeps(t.loops(1, 5), 6*ms, 2500*us)
		t.sleeps(t.sleeps(woke, 7*ms, 0), 8*ms, 0)
		t.sleeps(woke, 9*ms, 10*us)
		t.loops(10, 12)
	}},
	{name: "a stall, and skipping", want: "10 cycles, max 2500, every 1ms, 2 missed, latency 2500", play: func(t *task) {
		t.sleeps(t.sleeps(t.loops(1, 5), 6*ms, 2500*us), 9*ms, 10*us)
		t.loops(10, 12)
	}},
	{name: "an overrun in the first cycle", want: "8 cycles, max 10, every 1ms, 3 missed, latency 2100", play: func(t *task) {
		t.loops(1, 1)
		t.loops(5, 11)
	}},
	{name: "an overrun, and a new grid", want: "10 cycles, max 10, every 1ms, 3 missed, latency 2300", play: func(t *task) {
		t.loops(1, 5)
		for due := 9300 * us; due < 14*ms; due += ms {
			t.sleeps(due-ms, due, 10*us)
		}
	}},
	{name: "sleeping through deadlines by choice", want: "9 cycles, max 10, every 1ms, 0 missed, latency 10", play: func(t *task) {
		t.sleeps(t.loops(1, 5), 9*ms, 10*us)
		t.loops(10, 12)
	}},
	{name: "sleeps before and after the loop", want: "11 cycles, max 10, every 1ms, 0 missed, latency 10", play: func(t *task) {
		t.sleeps(0, 333*us, 10*us)
		t.loops(50, 58)
		t.sleeps(99*ms, 99777*us, 10*us)
	}},
	{name: "a timerfd", want: "9 cycles, max 10, every 1ms, 0 missed, latency 10", play: func(t *task) {
		t.sets(trace.Notify, 0, ms)
		timerfdLoop(t, 1, 9)
	}},
	{name: "a timerfd that expires during the work", want: "9 cycles, max 2050, every 1ms, 2 missed, latency 2050", play: func(t *task) {
		t.sets(trace.Notify, 0, ms)
		timerfdLoop(t, 1, 5)
		t.expires(trace.Notify, 6*ms)
		t.sets(trace.Notify, 8050*us, 9*ms)
		timerfdLoop(t, 9, 11)
	}},
	{name: "a timerfd that always overruns", want: "5 cycles, max 3300, every 1ms, 10 missed, latency 3300", play: func(t *task) {
		due := ms
		t.sets(trace.Notify, 0, due)
		for now := 3500 * us; now < 21*ms; now += 3400 * us {
			t.expires(trace.Notify, due)
			due = (now/ms + 1) * ms
			t.sets(trace.Notify, now, due)
		}
	}},
	{name: "a pause in a sleep, and a new grid", want: "11 cycles, max 10, every 1ms, 0 missed, latency 10", play: func(t *task) {
		t.sleeps(t.loops(1, 5), 50*ms, 10*us)
		t.steps[len(t.steps)-6].Relative = true
		for due := 51300 * us; due < 56*ms; due += ms {
			t.sleeps(due-ms, due, 10*us)
		}
	}},
	{name: "sleeps for the time left, and an overrun", want: "35 cycles, max 70, every 1ms, 5 missed, latency 4300", play: func(t *task) {
		var now int64
		for i := int64(1); i <= 40; i++ {
			if i == 21 {
				i = 26
				now = 25_300*us + 300
			}
			now = t.sleeps(now, i*ms+i%2*300, (10+i*i%13*5)*us)
		}
	}},
	{name: "a timerfd whose function the tick breaks into", want: "1 cycles, max 30", play: func(t *task) {
		t.sets(trace.Notify, 0, ms)
		t.leaves(0, trace.Sleeping)
		t.add(ms, trace.Step{Kind: trace.TimerExpired, Use: trace.Notify, Now: begin + ms, Deferred: true})
		t.expires(0, ms)
		t.isWoken(ms)
		t.arrives(ms + 30*us)
	}},
	{name: "a loop on UTC, which is stepped", want: "13 cycles, max 10, every 1ms, 0 missed, latency 10", play: func(t *task) {
		t.clock = utc
		t.loops(1, 5)
		t.Read(begin+5*ms+20*us, grid.Never)
		t.clock += 1000 * ms
		t.offsets[rt.Realtime] = t.clock
		t.loops(6, 12)
		t.Read(begin+12*ms+20*us, grid.Never)
		t.loops(13, 20)
	}},
	{name: "a timerfd for which nobody waited", want: "0 cycles, max 0", play: func(t *task) {
		t.sets(trace.Notify, 0, ms)
		t.leaves(0, trace.Sleeping)
		t.expires(trace.Notify, ms)
		t.isWoken(50 * ms)
		t.arrives(50 * ms)
		t.sets(trace.Notify, 50*ms, 60*ms)
	}},
	{name: "a timerfd that another thread set", want: "1 cycles, max 20", play: func(t *task) {
		setter := t.task(2, "setter")
		t.leaves(0, trace.Sleeping)
		setter.sets(trace.Notify, 0, ms)
		setter.leaves(0, trace.Sleeping)
		setter.expires(trace.Notify, ms, t)
		t.arrives(ms + 20*us)
		setter.isWoken(9 * ms)
		setter.arrives(9 * ms)
	}},
}

func TestWhatCountsAsACycle(t *testing.T) {
	for _, c := range waits {
		k := newKernel(t)
		thread := k.task(1, "loop")
		c.play(thread)
		last := k.steps[len(k.steps)-1].Time - begin
		thread.leaves(last, trace.Dead)
		rows, faults := k.finish(last + 1)
		if outcome(rows) != c.want || len(faults) > 0 {
			t.Errorf("%s: got %s and %q, want %s", c.name, outcome(rows), faults, c.want)
		}
	}
}

func TestAnEndThatWasNotSeenCannotPass(t *testing.T) {
	const loop = "5 cycles, max 10, every 1ms, 0 missed, latency 10"
	for _, c := range []struct {
		name        string
		play        func(*task)
		want, fault string
	}{
		{"asleep past the end", func(t *task) { t.sets(trace.Sleep, 5*ms, 20*ms) }, loop, ""},
		{"its timer never fires", func(t *task) { t.sets(trace.Sleep, 5*ms, 6*ms) }, loop, "had not expired"},
		{"stuck in its work", func(*task) {}, loop, "made no timed wait"},
		{"stuck, and then killed", func(t *task) { t.leaves(1500*ms, trace.Dead) }, loop, "made no timed wait"},
		{"stopped", func(t *task) {
			t.sets(trace.Sleep, 5*ms, 6*ms)
			t.isWoken(5500 * us)
			t.leaves(5500*us, trace.Stopped)
		}, loop, "had stopped"},
		{"starved", func(t *task) {
			t.sets(trace.Sleep, 5*ms, 6*ms)
			t.leaves(5*ms, trace.Sleeping)
			t.expires(trace.Sleep, 6*ms, t)
		}, "5 cycles, max 2004000, every 1ms, 1 missed, latency 2004000, unfinished", ""},
		{"part of the record is lost", func(t *task) {
			t.Read(begin+5*ms, grid.Never)
			t.broken = true
		}, loop, "were lost"},
	} {
		k := newKernel(t)
		thread := k.task(1, "loop")
		thread.loops(1, 5)
		c.play(thread)
		rows, faults := k.finish(10 * ms)
		if outcome(rows) != c.want || !strings.Contains(strings.Join(faults, " "), c.fault) || (c.fault == "") != (len(faults) == 0) {
			t.Errorf("%s: got %s and %q", c.name, outcome(rows), faults)
		}
	}
}

func TestOnlyTheProgramAndWhatItMakesAreWatched(t *testing.T) {
	k := newKernel(t)
	parent := k.task(1, "parent")
	process := func(n int32, name string) *task {
		return &task{kernel: k, pid: program + n, tid: program + n, name: name}
	}
	child, grandchild, stranger, heir := process(2, "child"), process(3, "grandchild"), process(4, "stranger"), process(2, "heir")
	parent.forks(0, child)
	child.forks(0, grandchild)
	child.sleeps(ms, us, 0) // it has never left its CPU
	grandchild.sleeps(0, ms, 10*us)
	stranger.sleeps(0, ms, 10*us)
	child.leaves(2*ms, trace.Dead)
	stranger.forks(2*ms, heir)
	heir.sleeps(2*ms, 3*ms, 10*us)
	rows, _ := k.finish(4 * ms)
	if len(rows) != 2 || rows[0].Name != "child" || rows[1].Name != "grandchild" || rows[0].Cycles != 1 {
		t.Errorf("got %+v", rows)
	}
}

func TestThreadsAreChosenByNameOrNumber(t *testing.T) {
	k := newKernel(t, "a-name-that-the-kernel-cuts", fmt.Sprint(program+2), "absent")
	for i, name := range []string{"a-name-that-the", "numbered", "neither"} {
		k.task(int32(i+1), name).sleeps(0, ms, 10*us)
	}
	rows, faults := k.finish(2 * ms)
	if len(rows) != 2 || rows[1].Name != "numbered" || len(faults) != 1 || !strings.Contains(faults[0], `"absent"`) {
		t.Errorf("got %+v and %q", rows, faults)
	}
}

func TestAnyNumberOfThreadsFitsInBoundedMemory(t *testing.T) {
	const threads = 20_000
	k := newKernel(t)
	for i := range int64(threads) {
		brief := k.task(int32(i+1), fmt.Sprint("job", i%100))
		brief.leaves(brief.sleeps(i*us, i*us+ms, 10*us+i), trace.Dead)
	}
	k.task(threads+1, "job0").loops(30, 30+2*promoteAt)
	rows, _ := k.finish(31*ms + 2*promoteAt*ms)
	var cycles, worst int64
	names := map[string]bool{}
	for _, r := range rows {
		cycles += int64(r.Cycles)
		worst = max(worst, int64(r.Wake.Max))
		names[r.Name] = true
	}
	if len(rows) > mostRows+sharedRows+1 || len(names) != len(rows) || len(k.members.threads)+len(k.members.byTID)+len(k.timers) > 2 {
		t.Errorf("%d rows with %d names, and %d threads still followed", len(rows), len(names), len(k.members.threads))
	}
	if cycles != threads+2*promoteAt+1 || worst != 10*us+threads-1 || rows[len(rows)-1].Rate.N == 0 {
		t.Errorf("%d cycles up to %d ns, and the late loop has %+v", cycles, worst, rows[len(rows)-1].Watched)
	}
}

func TestOnlyAFixedSleepDrifts(t *testing.T) {
	for name, c := range map[string]struct {
		due          func(i, now int64) int64
		drifts, aims bool
	}{
		"a fixed sleep":               {func(i, now int64) int64 { return now + ms - i%3*100 }, true, false},
		"the time left to a deadline": {func(i, _ int64) int64 { return i*ms + i*i%7*100 }, false, true},
		"sleeps of any length":        {func(i, now int64) int64 { return now + (1+i*i%11)*ms }, false, false},
	} {
		k := newKernel(t)
		thread := k.task(1, "loop")
		var now int64
		for i := int64(1); i <= 100; i++ {
			now = thread.sleeps(now, c.due(i, now), (10+i*i%13*5)*us)
		}
		rows, _ := k.finish(now)
		if (rows[0].Watched.Sleep > 0) != c.drifts || (rows[0].Rate.N != 0) != c.aims {
			t.Errorf("%s: got %+v", name, rows[0].Watched)
		}
	}
}

func TestSlackAndWorkAreMeasured(t *testing.T) {
	k := newKernel(t)
	thread := k.task(1, "loop")
	thread.slack = 50 * us
	for i := int64(1); i <= 10; i++ {
		thread.sleeps(i*ms-700*us, i*ms, 60*us)
	}
	thread.leaves(11*ms, trace.Dead)
	rows, _ := k.finish(11 * ms)
	work := rows[0].Work
	if rows[0].Watched.SlackLost != 500e3 || work.Count != 9 || work.Min != 240e3 || work.Max != 240e3 {
		t.Errorf("got %+v and the work %+v", rows[0].Watched, work)
	}
}

func TestTheWatchKeepsOffTheCPUsOfPinnedThreads(t *testing.T) {
	pinned := func(priority int, cpus ...int) *row {
		r := &row{alive: true, priority: priority}
		r.readings = 1
		r.newest.CPUs = cpus
		return r
	}
	all := rt.CPUSet{0, 1, 2}
	for _, c := range []struct {
		rows []*row
		want rt.CPUSet
	}{
		{[]*row{pinned(0, 0, 1, 2), pinned(80, 2), pinned(0, 1)}, rt.CPUSet{0}},
		{[]*row{pinned(80, 2), pinned(0, 0, 1)}, rt.CPUSet{0, 1}},
		{[]*row{pinned(80, 2), pinned(80, 0, 1)}, all},
	} {
		got := (&Watcher{rows: rows{all: c.rows}}).Spare(all)
		if !slices.Equal(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestAOneShotTimerThatIsTakenLateKeepsALimitFromPassing(t *testing.T) {
	k := newKernel(t) // it is given no limit
	thread := k.task(1, "loop")
	thread.sets(trace.Notify, 0, ms)
	thread.leaves(0, trace.Sleeping)
	thread.expires(trace.Notify, ms, thread)
	thread.arrives(ms + 10*us)
	thread.sets(trace.Notify, ms+20*us, 3*ms)
	thread.expires(trace.Notify, 3*ms) // while the thread is at work
	thread.sets(trace.Notify, 53*ms, 200*ms)
	rows, _ := k.finish(100 * ms)
	r := resultOf(rows, 100*ms)
	for limit, want := range map[string]result.Verdict{"max=5us": result.Fail, "max=200us": result.Incomplete, "max=50ms": result.Pass} {
		r.Judge(testenv.Must(result.ParseLimit(limit)))
		if r.Verdict != want {
			t.Errorf("%s: %v", r.Verdict, r.Limits)
		}
	}
}
