package watch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/ticker"
)

// A simulation is a loop with a period of 10 ms, and perhaps one stall.
type simulation struct {
	way       string // to wait: absolute, relative, timerfd or device
	innerWait bool   // its work has a short wait for a lock
	stated    bool
	cycles    int64
	lates     []int64 // of its wake-ups, in turn
	works     []int64

	stallIn    int64 // the number of a cycle, or 0
	stallState string
	stall      int64
}

const simulatedPeriod = 10 * ms

var stallStates = []string{
	"late", "returning", "stopped asleep", "frozen asleep", "running", "preempted", "disk", "lock", "retries", "stopped",
}

func drawSimulation(t *rapid.T) simulation {
	return simulation{
		way:       rapid.SampledFrom([]string{"absolute", "relative", "timerfd", "device"}).Draw(t, "way"),
		innerWait: rapid.Bool().Draw(t, "inner wait"),
		stated:    rapid.Bool().Draw(t, "stated"),
		cycles:    rapid.Int64Range(8, 80).Draw(t, "cycles"),
		lates:     rapid.SliceOfN(rapid.Int64Range(us, 300*us), 1, 7).Draw(t, "lates"),
		works:     rapid.SliceOfN(rapid.Int64Range(200*us, 2*ms), 1, 7).Draw(t, "works"),
	}
}

// play returns the result, and when the first cycle began and the thread exited.
func (s simulation) play(t *rapid.T, root machine.Root) (r *result.Result, first, exit int64) {
	var target Target
	if s.stated {
		target.Rate = ticker.Every(time.Duration(simulatedPeriod))
	}
	k := newKernelIn(t, root, target)
	thread := k.realTimeTask(1, "loop")
	thread.relative = s.way == "relative"
	thread.runs(0)
	if s.way == "timerfd" {
		thread.sets(trace.Notify, 0, simulatedPeriod)
	}
	var now int64
	for i := int64(1); i <= s.cycles; i++ {
		state := ""
		if i == s.stallIn {
			state = s.stallState
		}
		now = s.wait(thread, now, s.lates[int(i)%len(s.lates)], state)
		first = cmp.Or(first, now)
		now = s.work(thread, now, s.works[int(i)%len(s.works)], state)
	}
	thread.exits(now)
	if now%32 == 0 { // saving every result would take too long
		return k.finish(now + 1), first, now
	}
	return k.result(now+1, false), first, now
}

// wait returns when the next cycle begins. The loop skips the deadlines that have passed.
func (s simulation) wait(t *task, now, late int64, state string) (woke int64) {
	due := (now/simulatedPeriod + 1) * simulatedPeriod
	use := map[string]trace.TimerUse{"absolute": trace.Sleep, "relative": trace.Sleep, "timerfd": trace.Notify}[s.way]
	if use == trace.Sleep {
		t.sets(use, now, due)
	}
	if use == trace.Notify && t.armedFor(due) != due { // the timer expired during the work
		t.expires(use, t.armedFor(due))
		t.sets(use, now, due)
	}
	t.leaves(now, trace.Sleeping)
	if state == "late" {
		late = s.stall
	}
	woke = due + late
	switch {
	case state == "stopped asleep" || state == "frozen asleep":
		woke = due + s.stall
		t.isStopped(now+1, woke, map[bool]trace.State{true: trace.Stopped, false: trace.Sleeping}[state == "stopped asleep"])
		if use == trace.Notify {
			t.expires(use, due)
		}
	case use == 0:
		t.isWoken(due)
		t.runs(woke)
	default:
		t.expires(use, due, t)
		t.runs(woke)
	}
	if state == "returning" {
		t.leaves(woke+us, trace.Runnable)
		woke += s.stall
		t.runs(woke)
	}
	if use == trace.Notify {
		t.sets(use, woke, (woke/simulatedPeriod+1)*simulatedPeriod)
	}
	return woke
}

// armedFor returns the deadline for which the thread last set its timer.
func (t *task) armedFor(otherwise int64) int64 {
	for _, s := range slices.Backward(t.steps) {
		if s.Kind == trace.TimerStarted && s.Use == trace.Notify {
			return s.Soft - begin
		}
	}
	return otherwise
}

// work returns when the cycle's work ends.
func (s simulation) work(t *task, now, length int64, state string) (end int64) {
	if s.innerWait {
		now = t.at(inLock).waits(now+110*us, now+150*us, us)
	}
	now += length
	switch state {
	case "running":
	case "preempted":
		t.isKeptOff(now, now+s.stall, trace.Runnable)
	case "disk":
		t.isKeptOff(now, now+s.stall, trace.Blocked)
	case "stopped":
		t.isKeptOff(now, now+s.stall, trace.Stopped)
	case "lock":
		t.at(inLock).waits(now, now+s.stall, 0)
	case "retries": // through the same instruction as the main wait
		for at := now; at < now+s.stall; at += ms {
			t.at(trace.Site{IP: inLoop.IP, SP: inWork.SP}).waits(at, min(at+ms, now+s.stall), 0)
		}
	default:
		return now
	}
	return now + s.stall + us
}

func (s *simulation) drawStall(t *rapid.T) {
	s.stallIn = rapid.Int64Range(1, s.cycles-2).Draw(t, "cycle of the stall")
	s.stallState = rapid.SampledFrom(stallStates).Draw(t, "state")
	if s.stallState == "retries" { // a thread that takes to those at once has its main wait there
		s.cycles += 20
		s.stallIn += 20
	}
	s.stall = rapid.Int64Range(25*ms, 900*ms).Draw(t, "stall")
}

func TestAThreadsTimeAddsUp(t *testing.T) {
	root := machine.Root(t.TempDir())
	testenv.Property(t, func(t *rapid.T) {
		s := drawSimulation(t)
		if rapid.Bool().Draw(t, "stalls") {
			s.drawStall(t)
		}
		r, first, exit := s.play(t, root)
		got := r.Threads[0]
		if got.Unaccounted != "" {
			return
		}
		// Only the start, and the last cycle or two, are in no interval.
		const maxEnd = simulatedPeriod + 5*ms
		sum := float64(got.Interval.Mean) * float64(got.Interval.Count)
		left := float64(exit-first) - sum
		if got.Interval.Count != got.Wake.Count-1 || left < -float64(got.Interval.Count) || left > float64(maxEnd) {
			t.Fatalf("%d intervals add up to %.0f of %d ns: %s", got.Interval.Count, sum, exit-first, outcome(r))
		}
		busy := func(d *result.Distribution) float64 { return float64(d.Mean) * float64(d.Count) }
		if math.Abs(busy(got.Finish)-busy(got.Work)) > busy(&got.Wake)+2*float64(got.Wake.Count) || busy(got.Work) > float64(exit-first) {
			t.Fatalf("wake and work do not add up to finish: %s", outcome(r))
		}
	})
}

func TestAStallNeverPassesALowerLimit(t *testing.T) {
	root := machine.Root(t.TempDir())
	testenv.Property(t, func(t *rapid.T) {
		s := drawSimulation(t)
		s.drawStall(t)
		r, _, _ := s.play(t, root)
		// A loop with deadlines is late only from the next one on.
		limits := []string{
			fmt.Sprintf("max=%dns", s.stall-2*simulatedPeriod), fmt.Sprintf("finish.max=%dns", s.stall-1),
			fmt.Sprintf("interval.max=%dns", s.stall-1), "missed=0",
		}
		if s.stallIn == 1 {
			limits = limits[:2] // before the first cycle there is no interval
		}
		for _, limit := range limits {
			if verdict(r, limit) == result.Pass {
				t.Fatalf("%s passes: %s", limit, outcome(r))
			}
		}
	})
}

func TestASoundLoopPasses(t *testing.T) {
	root := machine.Root(t.TempDir())
	testenv.Property(t, func(t *rapid.T) {
		s := drawSimulation(t)
		r, _, _ := s.play(t, root)
		limits := []string{"max=3ms", "wake.max=300us", "finish.max=3ms", "interval.max=10.3ms"}
		if s.stated || s.way == "absolute" || s.way == "timerfd" {
			limits = append(limits, "max=300us", "missed=0", "overruns=0")
		}
		for _, limit := range limits {
			if verdict(r, limit) != result.Pass {
				t.Fatalf("%v: %s, %q", r.Limits, outcome(r), r.Notes)
			}
		}
	})
}
