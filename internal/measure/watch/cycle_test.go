package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/ticker"
)

// outcome sums up the threads, with times in µs.
func outcome(r *result.Result) string {
	micros := func(n result.Nanos) int64 { return int64(n.OrZero()) / us }
	var parts []string
	for _, t := range r.Threads {
		text := fmt.Sprintf("%d cycles", t.Cycles)
		if t.Cycles > 0 {
			text += fmt.Sprintf(", wake %d, work %d", micros(t.Wake.Max), micros(t.Work.Max))
		}
		if t.Rate.N > 0 {
			text += fmt.Sprintf(", every %v, %d missed, latency %d", t.Rate.Per.Round(time.Microsecond), t.Missed, micros(t.Latency.Max))
		}
		if t.Unseen > 0 {
			text += fmt.Sprintf(", %d unseen", t.Unseen)
		}
		if t.Unfinished > 0 || t.Unaccounted != "" {
			text += ", not accounted for"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

// A script is what one thread does before it exits.
type script struct {
	name   string
	period time.Duration // that is stated, if any
	play   func(*task)
	want   string
}

func expectOutcomes(t *testing.T, scripts []script) {
	for _, s := range scripts {
		var target Target
		if s.period > 0 {
			target.Rate = ticker.Every(s.period)
		}
		k := newKernel(t, target)
		thread := k.task(1, "loop")
		thread.runs(0)
		s.play(thread)
		var last int64
		for _, step := range k.steps {
			last = max(last, step.Time-begin)
		}
		thread.exits(last + us)
		r := k.finish(last + 2*us)
		if outcome(r) != s.want || r.Ending != result.Complete {
			t.Errorf("%s:\n got %s, and %q\nwant %s", s.name, outcome(r), r.Notes, s.want)
		}
	}
}

func TestWhatIsACycle(t *testing.T) {
	const sound = "9 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10"
	expectOutcomes(t, []script{
		{name: "no wait", want: "0 cycles", play: func(*task) {}},
		{name: "one sleep", want: "0 cycles", play: func(t *task) { t.loops(1, 1) }},
		{name: "a loop", want: sound, play: func(t *task) { t.loops(1, 9) }},
		{name: "a loop on TAI", want: sound, play: func(t *task) {
			t.clock = tai
			t.loops(1, 9)
		}},
		{name: "a timerfd", want: sound, play: func(t *task) {
			t.sets(trace.Notify, 0, ms)
			t.readsTimer(1, 9)
		}},
		{name: "a device; the wake-up to exit begins no cycle", want: "8 cycles, wake 10, work 90", play: func(t *task) { t.follows(1, 9) }},
		{name: "waits before and after the loop", want: "9 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10", play: func(t *task) {
			t.at(inLock).sleeps(0, 333*us, 70*us)
			t.at(inLock).waits(t.loops(50, 58), 99*ms, 70*us)
		}},
		{name: "a wait for a lock is work", want: "8 cycles, wake 10, work 8090", play: func(t *task) {
			t.at(inLock).waits(t.follows(1, 5), 13*ms, 10*us)
			t.follows(14, 17)
		}},
		{name: "so is a sleep elsewhere", want: "9 cycles, wake 10, work 790, every 1ms, 0 missed, latency 10", play: func(t *task) {
			t.at(trace.Site{IP: inLoop.IP, SP: inLock.SP}).sleeps(t.loops(1, 5), 5700*us, 70*us)
			t.sleeps(5800*us, 6*ms, 10*us)
			t.loops(7, 9)
		}},
		{name: "a wait whose stack pointer moves", want: "158 cycles, wake 10, work 90", play: func(t *task) {
			t.follows(1, 120)
			t.at(trace.Site{IP: inLoop.IP, SP: 0x7100}).follows(121, 123)
			t.at(trace.Site{IP: inLoop.IP, SP: 0x7200}).follows(124, 156)
			t.at(trace.Site{IP: inLoop.IP, SP: 0x7300}).follows(157, 159)
		}},
		{name: "a timeout that an event ends first", want: "3 cycles, wake 4000, work 0", play: func(t *task) {
			for i := range int64(4) {
				t.sets(trace.Sleep, i*5*ms, i*5*ms+2*ms)
				t.waits(i*5*ms, i*5*ms+ms, 4*ms)
			}
		}},
		{name: "an event after the deadline", want: "6 cycles, wake 4000, work 90, every 1ms, 0 missed, latency 4000", play: func(t *task) {
			t.sets(trace.Sleep, t.loops(1, 5), 6*ms)
			t.waits(5100*us, 9*ms, ms)
		}},
		{name: "throttled on the way out of the kernel",
			want: "6 cycles, wake 80000, work 90, every 1ms, 0 missed, latency 80000", play: func(t *task) {
				t.leaves(t.loops(1, 6)+5*us, trace.Runnable)
				t.runs(86 * ms)
			}},
		{name: "a wake-up that is not in the trace", want: "8 cycles, wake 10, work 90, 1 unseen", play: func(t *task) {
			t.leaves(t.follows(1, 5)+90*us, trace.Sleeping)
			t.runs(6010 * us)
			t.follows(7, 9)
		}},
		{name: "an expiry that is not in the trace", want: sound, play: func(t *task) {
			t.sets(trace.Notify, 0, ms)
			t.leaves(t.readsTimer(1, 5)+90*us, trace.Sleeping)
			t.runs(6010 * us)
			t.sets(trace.Notify, 6012*us, 7*ms)
			t.readsTimer(7, 9)
		}},
		{name: "woken as it goes to sleep", want: "8 cycles, wake 10, work 990", play: func(t *task) {
			t.follows(1, 5)
			t.isWoken(6*ms - us)
			t.leaves(6*ms, trace.Sleeping)
			t.runs(6010 * us)
			t.follows(7, 9)
		}},
		{name: "a deadline long past is no wait", want: "4 cycles, wake 0, work 1000", play: func(t *task) {
			for i := range int64(5) {
				t.sleeps(i*ms, -begin+1, 0)
			}
		}},
		{name: "stopped in a long timeout", want: "4 cycles, wake 10, work 90", play: func(t *task) {
			t.relative = true
			t.sets(trace.Sleep, t.loops(1, 3), 900*ms)
			t.leaves(3100*us, trace.Sleeping)
			t.isStopped(4*ms, 300*ms, trace.Stopped)
			t.leaves(300*ms, trace.Sleeping)
		}},
		{name: "frozen past its timeout", want: "4 cycles, wake 296000, work 90", play: func(t *task) {
			t.relative = true
			t.sets(trace.Sleep, t.loops(1, 3), 4*ms)
			t.leaves(3100*us, trace.Sleeping)
			t.isStopped(3500*us, 300*ms, trace.Sleeping)
			t.leaves(300*ms, trace.Sleeping)
		}},
	})
}

func TestWhatAGridMisses(t *testing.T) {
	expectOutcomes(t, []script{
		{name: "a stall, and catching up", want: "10 cycles, wake 2500, work 90, every 1ms, 2 missed, latency 2500", play: func(t *task) {
			woke := t.sleeps(t.loops(1, 5), 6*ms, 2500*us)
			t.sleeps(t.sleeps(t.sleeps(woke, 7*ms, 0), 8*ms, 0), 9*ms, 10*us)
			t.loops(10, 12)
		}},
		{name: "a stall, and skipping", want: "10 cycles, wake 2500, work 90, every 1ms, 2 missed, latency 2500", play: func(t *task) {
			t.sleeps(t.sleeps(t.loops(1, 5), 6*ms, 2500*us), 9*ms, 10*us)
			t.loops(10, 12)
		}},
		{name: "an overrun in the first cycle", want: "8 cycles, wake 10, work 3090, every 1ms, 3 missed, latency 2100", play: func(t *task) {
			t.loops(1, 1)
			t.loops(5, 11)
		}},
		{name: "an overrun, and a new grid", want: "10 cycles, wake 10, work 3290, every 1ms, 3 missed, latency 2300", play: func(t *task) {
			t.loops(1, 5)
			for due := 9300 * us; due < 14*ms; due += ms {
				t.sleeps(due-ms+10*us*min(due-9300*us, 1), due, 10*us)
			}
		}},
		{name: "sleeping through deadlines by choice", want: "9 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10", play: func(t *task) {
			t.sleeps(t.loops(1, 5), 9*ms, 10*us)
			t.loops(10, 12)
		}},
		{name: "a timerfd that expires in the work",
			want: "9 cycles, wake 2050, work 3040, every 1ms, 2 missed, latency 2050", play: func(t *task) {
				t.sets(trace.Notify, 0, ms)
				t.readsTimer(1, 5)
				t.expires(trace.Notify, 6*ms)
				t.sets(trace.Notify, 8050*us, 9*ms)
				t.readsTimer(9, 11)
			}},
		{name: "a timerfd that always overruns", want: "5 cycles, wake 3300, work 3400, every 1ms, 10 missed, latency 3300", play: func(t *task) {
			due := ms
			t.sets(trace.Notify, 0, due)
			for now := 3500 * us; now < 21*ms; now += 3400 * us {
				t.expires(trace.Notify, due)
				due = (now/ms + 1) * ms
				t.sets(trace.Notify, now, due)
			}
		}},
		{name: "a one-shot timerfd that is taken late", want: "4 cycles, wake 10, work 49990, 1 unseen", play: func(t *task) {
			t.relative = true
			t.sets(trace.Notify, 0, ms)
			t.readsTimer(1, 3)
			t.expires(trace.Notify, 4*ms)
			t.sets(trace.Notify, 53*ms, 200*ms)
		}},
	})
}

func TestAStatedPeriod(t *testing.T) {
	const period = time.Millisecond
	expectOutcomes(t, []script{
		{name: "kept", period: period,
			want: "8 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10", play: func(t *task) { t.follows(1, 9) }},
		{name: "a device that drifts", period: period, want: "99 cycles, wake 10, work 90, every 1ms, 0 missed, latency 20", play: func(t *task) {
			for i := int64(1); i <= 100; i++ {
				t.waits(i*1020*us-920*us, i*1020*us, 10*us)
			}
		}},
		{name: "a device that skips", period: period, want: "8 cycles, wake 10, work 90, every 1ms, 2 missed, latency 2000", play: func(t *task) {
			t.waits(t.follows(1, 5), 8*ms, 10*us)
			t.follows(9, 11)
		}},
		{name: "a late start, then a skip", period: period,
			want: "8 cycles, wake 200, work 90, every 1ms, 1 missed, latency 810", play: func(t *task) {
				t.waits(t.waits(t.follows(1, 4), 5*ms, 200*us), 7*ms, 10*us)
				t.follows(8, 10)
			}},
		{name: "half the rate", period: period, want: "5 cycles, wake 10, work 0, every 1ms, 4 missed, latency 1010", play: func(t *task) {
			var now int64
			for i := int64(1); i <= 5; i++ {
				now = t.sleeps(now, 2*i*ms, 10*us)
			}
		}},
		{name: "the kernel's deadlines agree", period: period,
			want: "9 cycles, wake 900, work 90, every 1ms, 0 missed, latency 900", play: func(t *task) {
				t.sleeps(t.sleeps(t.loops(1, 5), 6*ms, 900*us), 7*ms, 10*us)
				t.loops(8, 9)
			}},
	})
}

func TestALoopThatIsLeftForAnother(t *testing.T) {
	retry := func(t *task, from, count int64) {
		for i := range count {
			t.at(inLock).waits(from+i*100*ms, from+(i+1)*100*ms, 0)
		}
	}
	expectOutcomes(t, []script{
		{name: "it may have hung", want: "9 cycles, wake 0, work 0, not accounted for", play: func(t *task) { retry(t, t.follows(1, 200), 10) }},
		{name: "it had a grid", want: "200 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10, not accounted for", play: func(t *task) {
			retry(t, t.loops(1, 200), 10)
		}},
		{name: "it comes to a grid", want: "9 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10, 1 unseen", play: func(t *task) {
			retry(t, 0, 5)
			t.loops(501, 509)
		}},
		{name: "it comes to its period", period: time.Millisecond,
			want: "199 cycles, wake 10, work 90, every 1ms, 0 missed, latency 10, 1 unseen",
			play: func(t *task) {
				retry(t, 0, 5)
				t.follows(501, 700)
			}},
	})
}

func TestADeviceThatFallsSilentBreaksALimitOnInterval(t *testing.T) {
	for silence, want := range map[int64]result.Verdict{ms / 2: result.Pass, 500 * ms: result.Fail} {
		k := newKernel(t, Target{})
		thread := k.task(1, "loop")
		thread.runs(0)
		end := thread.follows(1, 200) + 100*us
		thread.leaves(end, trace.Sleeping)
		r := k.finish(end + silence)
		if verdict(r, "interval.max=20ms") != want {
			t.Errorf("after a silence of %d ns: %v", silence, r.Limits)
		}
	}
}

// naps makes count sleeps of length at site, from the time at on, each followed by a little work. It returns when the last work ends.
func (t *task) naps(site trace.Site, at, count, length int64) int64 {
	t.relative = true
	for range count {
		at = t.at(site).sleeps(at, at+length, 10*us) + 90*us
	}
	t.relative = false
	return at
}

// ticks is naps on a grid that begins at the time at.
func (t *task) ticks(site trace.Site, at, count, period int64) (end int64) {
	end = at
	for i := range count {
		end = t.at(site).sleeps(end, at+(i+1)*period, 10*us) + 90*us
	}
	return end
}

func TestNoChangeOfWaitHidesAStall(t *testing.T) {
	deeper := trace.Site{IP: inLoop.IP, SP: inWork.SP}
	for name, c := range map[string]struct {
		play   func(*task) (end int64)
		passes bool
	}{
		"retries at a like rate": {play: func(t *task) int64 {
			return t.naps(inLoop, t.naps(deeper, t.naps(inLoop, 0, 50, 10*ms), 40, 15*ms), 50, 10*ms)
		}},
		"retries at the same rate": {play: func(t *task) int64 {
			return t.naps(inLoop, t.naps(deeper, t.naps(inLoop, 0, 50, 10*ms), 40, 10*ms), 50, 10*ms)
		}},
		"retries to the end": {play: func(t *task) int64 {
			return t.naps(deeper, t.naps(inLoop, 0, 50, 10*ms), 70, 15*ms)
		}},
		"a stall, and later a grid": {play: func(t *task) int64 {
			return t.ticks(inLock, t.naps(inLoop, t.naps(inLoop, 0, 30, 10*ms)+200*ms, 30, 10*ms), 20, 10*ms)
		}},
		"a long first cycle, and a new grid": {play: func(t *task) int64 {
			return t.ticks(inLoop, t.ticks(inLoop, 0, 1, 10*ms)+203*ms, 50, 10*ms)
		}},
		"a start of naps": {passes: true, play: func(t *task) int64 {
			return t.ticks(inLock, t.naps(inLoop, 0, 8, 50*ms), 50, 10*ms)
		}},
		"a compiler moves the stack": {passes: true, play: func(t *task) int64 {
			return t.naps(deeper, t.naps(inLoop, 0, 50, 10*ms), 70, 10*ms)
		}},
	} {
		r := watchAlone(t, c.play)
		if (verdict(r, "max=30ms") == result.Pass) != c.passes || (verdict(r, "missed=0") == result.Pass && !c.passes) {
			t.Errorf("%s: %s: %s", name, r.Verdict, outcome(r))
		}
	}
}

func TestAHelperDoesNotPassForARealTimeThreadThatHangs(t *testing.T) {
	k := newKernel(t, Target{})
	helper, loop := k.task(1, "helper"), k.realTimeTask(2, "loop")
	helper.runs(0)
	loop.runs(0)
	loop.leaves(us, trace.Sleeping)
	end := helper.ticks(inLoop, 0, 20, 10*ms)
	helper.exits(end)
	r := k.finish(end + us)
	if verdict(r, "max=1h") != result.Incomplete {
		t.Errorf("%s: %q", r.Verdict, r.Notes)
	}
}

func TestAWaitForAnotherDescriptorIsNoPass(t *testing.T) {
	for name, c := range map[string]struct {
		wait   int64 // for the other descriptor
		hangs  bool
		passes bool
	}{"briefly": {wait: ms, passes: true}, "for long": {wait: 200 * ms}, "for good": {wait: 500 * ms, hangs: true}} {
		k := newKernel(t, Target{})
		thread := k.task(1, "loop")
		thread.runs(0)
		now := thread.follows(1, 200) + 100*us
		thread.syscallArg = 7
		if c.hangs {
			thread.leaves(now, trace.Sleeping)
		} else {
			woke := thread.waits(now, now+c.wait, us)
			thread.syscallArg = 0
			thread.exits(thread.waits(woke+us, woke+ms, us) + us)
		}
		r := k.finish(now + c.wait + 2*ms)
		if (verdict(r, "finish.max=30ms") == result.Pass) != c.passes {
			t.Errorf("%s: %s: %s", name, r.Verdict, outcome(r))
		}
	}
}

func TestASlowReaderDoesNotSetThePace(t *testing.T) {
	const stdout = 1
	write := func(t *task, at int64) int64 {
		output := t.at(inLock)
		output.syscallArg = stdout
		return output.waits(at, at+30*ms, 10*us) + 90*us
	}
	for name, c := range map[string]struct {
		naps, napsBetween int64
		want              result.Verdict
	}{
		"it never sleeps again":      {naps: 8, want: result.Incomplete},
		"it sleeps in each cycle":    {napsBetween: 1, want: result.Fail},
		"it has no timer to keep to": {want: result.Pass},
	} {
		r := watchAlone(t, func(thread *task) int64 {
			now := thread.naps(inLoop, 0, c.naps, 10*ms)
			for range 30 {
				now = write(thread, thread.naps(inLoop, now, c.napsBetween, 10*ms))
			}
			return now
		})
		if verdict(r, "finish.max=4ms") != c.want {
			t.Errorf("%s: %s: %s", name, r.Verdict, outcome(r))
		}
	}
}
