package cause

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/testing/testenv"
)

// Times in these tests are microseconds. The deadline is at 100, and the cycle starts at 1100.
var (
	idle     = trace.Task{Name: "swapper", Priority: 120}
	sampler  = trace.Task{TID: 5, PID: 4, Name: "jitter", Priority: 19}
	ordinary = trace.Task{TID: 7, PID: 7, Name: "make", Priority: 120}
	higher   = trace.Task{TID: 8, PID: 8, Name: "hog", Priority: 9}
	lower    = trace.Task{TID: 9, PID: 9, Name: "low", Priority: 89}
	fifo     = ThreadInfo{TID: 5, Priority: 80, FairServer: true, RealTimeLimit: true}
)

type events = []trace.Event

func switched(us int64, from trace.Task, state trace.State, to trace.Task) events {
	to.PID = 0
	return events{{Time: us * 1000, Kind: trace.Switch, Current: from, State: state, Next: to}}
}

func handler(kind trace.Kind, name string, from, to int64) events {
	return events{{Time: from * 1000, Kind: kind, Name: name}, {Time: to * 1000, Kind: trace.Exit, EntryKind: kind}}
}

func timer(from, to int64) events { return handler(trace.TimerEnter, "", from, to) }

// wakes is a timer interrupt that wakes the sampler.
func wakes(from, to int64) events {
	return slices.Insert(timer(from, to), 1, trace.Event{Time: from * 1000, Kind: trace.Wake, Next: sampler})
}

func tick(us int64, resched trace.Resched) events {
	return events{{Time: us * 1000, Kind: trace.Exit, EntryKind: trace.TimerEnter, Resched: resched}}
}

func wakesRemotely(us int64) events {
	return events{{Time: us * 1000, Kind: trace.Wake, Next: sampler, Remote: true}}
}

func sleeps(next trace.Task) events { return switched(50, sampler, trace.Sleeping, next) }

func runs(after trace.Task) events { return switched(1099, after, trace.Runnable, sampler) }

// storm fills the spike with interrupts of 2 µs, 3 µs apart.
func storm() (traced []events) {
	for at := int64(101); at < 1098; at += 5 {
		traced = append(traced, handler(trace.IRQEnter, "eth0", at, at+2))
	}
	return traced
}

func TestCauseFollowsFromTheTrace(t *testing.T) {
	guest := fifo
	guest.Guest = true
	polling := ThreadInfo{TID: 5, Guest: true, Polls: true}
	short := func(s *Spike) { s.Length = 8e3 }
	unlimited := ThreadInfo{TID: 5, Priority: 80}
	throttled := ThreadInfo{TID: 5, Priority: 80, RealTimeLimit: true}
	launcher := higher
	launcher.Name = "chrt"
	launcher.Priority = 120
	execs := func(us int64) events {
		return events{{Time: us * 1000, Kind: trace.Rename, Current: launcher, Name: "hog"}}
	}
	irqWork := func(us int64) events {
		return events{{Time: us * 1000, Kind: trace.IRQEnter, Name: "irq_work", NoExit: true}}
	}
	priorityBypassed := []events{sleeps(lower), switched(70, lower, trace.Runnable, ordinary), wakes(101, 103), runs(ordinary)}
	lean := fifo
	lean.NoIdleWakes = true
	raised := higher
	raised.Priority = 120
	callback := fifo
	callback.RunsGo = true
	for name, c := range map[string]struct {
		thread ThreadInfo
		change func(*Spike)
		traced []events
		since  int64
		want   string
	}{
		"a task that outranks it": {
			fifo, nil, []events{sleeps(higher), wakes(101, 103), runs(higher)}, 0, "preempted hog 8",
		},
		"a task that would not yield": {
			fifo, nil, []events{sleeps(ordinary), wakes(101, 103), runs(ordinary)}, 0, "kernel make 7",
		},
		"a task that was there while the timer was late": {
			fifo, nil, []events{sleeps(ordinary), wakes(1090, 1095), runs(ordinary)}, 0, "timer-late  0",
		},
		"a task that had gone before the deadline": {
			fifo, nil, []events{sleeps(higher), switched(90, higher, trace.Dead, idle), wakes(1090, 1095), runs(idle)}, 0, "timer-late  0",
		},
		"a softirq": {
			fifo, nil, []events{sleeps(idle), wakes(101, 103), handler(trace.SoftirqEnter, "NET_RX", 104, 1090), runs(idle)},
			0, "interrupts NET_RX 0",
		},
		"a handler that began before the deadline": {
			fifo, nil, []events{sleeps(idle), handler(trace.IRQEnter, "eth0", 60, 1080), wakes(1081, 1085), runs(idle)},
			0, "interrupts eth0 0",
		},
		"a long handler in a virtual machine": {
			guest, nil, []events{sleeps(idle), handler(trace.IRQEnter, "eth0", 60, 1080), wakes(1081, 1085), runs(idle)},
			0, "timer-late  0",
		},
		"the fair server": {fifo, nil, priorityBypassed, 0, "throttled the fair server 0"},
		"the fair server, which began as the thread went to sleep": {
			fifo, nil, []events{sleeps(ordinary), wakes(101, 103), tick(104, trace.ReschedDue), tick(500, trace.ReschedNotDue), runs(ordinary)},
			0, "throttled the fair server 0",
		},
		"a task that will not yield over several ticks": {
			fifo, nil, []events{sleeps(ordinary), wakes(101, 103), tick(104, trace.ReschedDue), tick(500, trace.ReschedDue), runs(ordinary)},
			0, "kernel make 7",
		},
		"a task that has inherited a priority for a while": {
			fifo, nil, []events{sleeps(ordinary), wakes(101, 103), tick(104, trace.ReschedNotDue), tick(500, trace.ReschedNotDue), runs(ordinary)},
			0, "kernel make 7",
		},
		"real-time throttling, where the fair server is off": {throttled, nil, priorityBypassed, 0, "throttled real-time throttling 0"},
		"a lower-priority task, where both are off":          {unlimited, nil, priorityBypassed, 0, "unknown  0"},
		"a quota, beside a bystander": {
			ThreadInfo{TID: 5}, func(s *Spike) { s.OutOfQuota = true },
			[]events{sleeps(ordinary), wakes(101, 103), runs(ordinary)}, 0, "throttled the cgroup's quota 0",
		},
		"SIGSTOP, beside a bystander": {
			fifo, nil, []events{switched(50, sampler, trace.Stopped, ordinary), timer(101, 103), runs(ordinary)}, 0, "stopped  0",
		},
		"a frozen cgroup, beside a bystander": {
			fifo, func(s *Spike) { s.Blocked = true }, []events{sleeps(ordinary), timer(101, 103), runs(ordinary)}, 0, "unknown  0",
		},
		"waiting for a P": {
			callback, func(s *Spike) { s.Held = sample.Coarsen(990e3) },
			[]events{
				sleeps(idle), wakes(101, 103), switched(105, idle, trace.Runnable, sampler),
				switched(115, sampler, trace.Sleeping, ordinary), timer(200, 203), runs(ordinary),
			}, 0, "runtime  0",
		},
		"a task that outranks it, on a tickless CPU": {
			fifo, nil, []events{sleeps(higher), wakesRemotely(105), runs(higher)}, 0, "preempted hog 8",
		},
		"the same, while the other CPU's timer is late": {
			fifo, nil, []events{sleeps(higher), wakesRemotely(1000), runs(higher)}, 0, "preempted hog 8",
		},
		"the same, while this CPU's timer is late": {
			fifo, nil, []events{sleeps(higher), wakes(1000, 1002), runs(higher)}, 0, "timer-late  0",
		},
		"a lower-priority task and a tick, while the other CPU's timer is late": {
			fifo, nil, []events{sleeps(ordinary), timer(101, 103), wakesRemotely(1090), runs(ordinary)}, 0, "timer-late  0",
		},
		"a lower-priority task that is told late of the wake-up": {
			fifo, nil, []events{sleeps(ordinary), wakesRemotely(101), handler(trace.IRQEnter, "IPI", 1090, 1091), runs(ordinary)},
			0, "timer-late  0",
		},
		"a lower-priority task that is told at once": {
			fifo, nil, []events{sleeps(ordinary), wakesRemotely(101), handler(trace.IRQEnter, "IPI", 102, 103), runs(ordinary)},
			0, "kernel make 7",
		},
		"a lower-priority task that starts on an idle CPU before the wake-up": {
			lean, nil, []events{sleeps(idle), switched(103, idle, trace.Runnable, ordinary), wakesRemotely(1095), runs(ordinary)},
			0, "timer-late  0",
		},
		"a launcher that has become the program": {
			fifo, nil, []events{sleeps(launcher), wakes(101, 103), execs(150), runs(higher)}, 0, "preempted hog 8",
		},
		"a program that becomes another at the end": {
			fifo, nil, []events{sleeps(launcher), wakes(101, 103), execs(1050), runs(higher)}, 0, "preempted chrt 8",
		},
		"a stall once it has the CPU": {
			fifo, nil, []events{sleeps(idle), wakes(101, 103), switched(105, idle, trace.Runnable, sampler)}, 0, "timer-late  0",
		},
		"a gap that is irq_work":                {polling, short, []events{irqWork(102)}, 0, "interrupts irq_work 0"},
		"a gap long after irq_work":             {polling, short, []events{irqWork(60)}, 0, "hardware  0"},
		"a gap in which the host stalls a tick": {polling, nil, []events{timer(102, 1098)}, 0, "hardware  0"},
		"a task woken with it on an idle CPU": {
			lean, nil, []events{sleeps(idle), switched(103, idle, trace.Runnable, higher), runs(higher)}, 0, "preempted hog 8",
		},
		"a task that raised its own priority": {
			fifo, nil, []events{sleeps(raised), wakes(101, 103), runs(higher)}, 0, "preempted hog 8",
		},
		"a task after a forced rest": {
			fifo, func(s *Spike) { s.Rested, s.WakeTarget, s.Due = true, never, 1100e3 },
			[]events{sleeps(higher), wakes(1100, 1103), switched(2099, higher, trace.Sleeping, sampler)}, 0, "preempted hog 8",
		},
		"a gap in which the kernel did nothing": {polling, nil, nil, 0, "hardware  0"},
		"a gap with a tick at its end":          {polling, nil, []events{timer(1090, 1095)}, 0, "hardware  0"},
		"a gap that is a tick, and the way in and out": {
			polling, short, []events{timer(103, 105)}, 0, "interrupts local timer 0",
		},
		"a gap that is a storm of short interrupts": {polling, nil, storm(), 0, "interrupts eth0 0"},
		"its own work": {
			fifo, func(s *Spike) { s.WorkEnd = 1099e3 }, nil, 0, "overrun  0",
		},
		"a lost wake-up, beside a task that outranks it": {
			fifo, nil, []events{runs(higher)}, 200e3, "preempted hog 8",
		},
		"a trace that lost the wake-up, beside a lower-priority task": {
			fifo, nil, []events{timer(300, 303), runs(ordinary)}, 200e3, "unknown  0",
		},
		"a trace that was overwritten": {
			fifo, nil, []events{runs(higher)}, 900e3, "unknown  0",
		},
	} {
		s := Spike{Due: 100e3, WakeTarget: 100e3, Length: 1000e3}
		if c.change != nil {
			c.change(&s)
		}
		var traced events
		for _, some := range c.traced {
			traced = append(traced, some...)
		}
		var replay Replay
		replay.Reset(c.thread, filled(traced), c.since)
		s.Parts = replay.Parts(&s)
		why := Explain(&s)
		got := fmt.Sprint(why.Cause, " ", why.Name, " ", why.PID)
		if got != c.want {
			t.Errorf("%s: got %q, want %q, from %+v", name, got, c.want, s.Parts)
		}
		checkAgreement(t, s.Parts)
	}
}

// checkAgreement holds each part's kind against the cause that it counts for.
func checkAgreement(t interface{ Errorf(string, ...any) }, parts []Part) {
	agreeing := map[result.Cause][]result.PartKind{
		result.CausePreempted:  {result.PartTask},
		result.CauseKernel:     {result.PartTask},
		result.CauseTimerLate:  {result.PartTimerLate},
		result.CauseInterrupts: {result.PartIRQ, result.PartSoftirq, result.PartNMI},
		result.CauseThrottled:  {result.PartThrottled},
		result.CausePageFault:  {result.PartFault},
		result.CauseStopped:    {result.PartStopped},
		result.CauseOverrun:    {result.PartOwn},
		result.CauseRuntime:    {result.PartOwn},
		result.CauseHardware:   {result.PartHardware},
		result.CauseUnknown:    {result.PartUnknown, result.PartOwn},
		overhead:               {result.PartOwn},
	}
	for _, p := range parts {
		if !slices.Contains(agreeing[p.cause], p.Kind) {
			t.Errorf("the part %+v disagrees with its cause", p)
		}
	}
}

func TestPartsAddUpAndAreFew(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		task := rapid.SampledFrom([]trace.Task{idle, sampler, ordinary, higher, lower})
		var traced events
		var now int64
		for range rapid.IntRange(0, 200).Draw(t, "events") {
			now += rapid.Int64Range(0, 20e3).Draw(t, "gap")
			traced = append(traced, trace.Event{
				Time:      now,
				Length:    rapid.Int64Range(0, 30e3).Draw(t, "length"),
				Kind:      trace.Kind(rapid.IntRange(int(trace.Switch), int(trace.NMI)).Draw(t, "kind")),
				EntryKind: trace.Kind(rapid.IntRange(int(trace.TimerEnter), int(trace.SoftirqEnter)).Draw(t, "of")),
				State:     trace.State(rapid.IntRange(0, int(trace.Dead)).Draw(t, "state")),
				Current:   task.Draw(t, "current"),
				Next:      task.Draw(t, "next"),
				Remote:    rapid.Bool().Draw(t, "remote"),
				Name:      fmt.Sprint(now % 50),
			})
		}
		var replay Replay
		thread := fifo
		thread.Guest = rapid.Bool().Draw(t, "guest")
		thread.Polls = rapid.Bool().Draw(t, "polls")
		thread.NoIdleWakes = rapid.Bool().Draw(t, "lean")
		replay.Reset(thread, filled(traced), math.MinInt64)
		due := rapid.Int64Range(0, now).Draw(t, "due")
		s := Spike{Due: due, WakeTarget: due, Length: rapid.Int64Range(1, 4e6).Draw(t, "late")}
		parts := replay.Parts(&s)
		checkAgreement(t, parts)
		sum := sumParts(parts, func(p *Part) bool { return p.Length > 0 })
		if sum != s.Length || len(parts) > 2*maxNamedParts {
			t.Fatalf("%d parts add up to %d", len(parts), sum)
		}
	})
}

func TestCountersAloneNameNoTask(t *testing.T) {
	for want, e := range map[result.Cause]sample.Evidence{
		result.CausePreempted: {Waited: sample.Coarsen(45e6)},
		result.CausePageFault: {Faults: 1, Major: 1, Blocked: true},
		result.CauseRuntime:   {Held: sample.Coarsen(40e6)},
		result.CauseStopped:   {Blocked: true},
		result.CauseUnknown:   {Faults: 3},
	} {
		s := Spike{Length: 50e6, Evidence: e}
		why := Explain(&s)
		if why != (Explanation{Cause: want}) || strings.Contains(fmt.Sprint(Findings(&s)), "no wait") {
			t.Errorf("%+v gave %+v, %q", e, why, Findings(&s))
		}
	}
}

func TestRestDuringWorkIsBlamedForTheNextCycle(t *testing.T) {
	log := NewLog()
	first := log.Observe(&sample.Sample{Start: 5e3, Late: 5e3, Wake: 5e3, Work: 950e3, Paused: 1e6, Rested: true}, 0, 950e3)
	second := log.Observe(&sample.Sample{Due: 1e6, Start: 1955e3, Late: 955e3, Wake: sample.None, Work: 950e3}, 1e6, 950e3)
	if Explain(&first).Cause != result.CauseUnknown || Explain(&second).Cause != result.CauseThrottled {
		t.Errorf("%+v, then %+v", first, second)
	}
}

func TestRankingCountsEverySpikeInBoundedMemory(t *testing.T) {
	var ranking Ranking
	for i := range int64(5000) {
		ranking.Add(&Spike{At: i * 1e9, Length: 200e3}, Explanation{Cause: result.CausePreempted, Name: "hog", PID: 8})
		ranking.Add(&Spike{At: i*1e9 + i*i%1e9, Length: 150e3}, Explanation{Cause: result.CauseKernel, Name: fmt.Sprint("job", i), PID: int32(i)})
	}
	culprits := ranking.Culprits(50e3)
	want := result.Culprit{Cause: result.CausePreempted, Name: "hog", PID: 8, Spikes: 5000, Worst: 200e3, Lost: 1e9, Beat: 1e9, Span: 4999e9}
	var spikes result.Count
	for _, c := range culprits {
		spikes += c.Spikes
	}
	if culprits[0] != want || spikes != 10_000 || len(culprits) > maxCulprits+1 {
		t.Errorf("%d spikes under %d culprits, the first %+v", spikes, len(culprits), culprits[0])
	}
}

// filled gives each event its task, as the recorder does.
func filled(traced events) events {
	traced = slices.Clone(traced)
	trace.FillTasks(traced)
	return traced
}
