package cause

import (
	"testing"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// The tasks of a long cycle, which lasts from 0 until cycleEnd on CPU 0.
var (
	controlTask = trace.Task{TID: 10, PID: 10, Name: "control", Priority: 19}
	holderTask  = trace.Task{TID: 11, PID: 10, Name: "holder", Priority: trace.OrdinaryPriority}
	waiterTask  = trace.Task{TID: 12, PID: 10, Name: "waiter", Priority: trace.OrdinaryPriority}
	middleTask  = trace.Task{TID: 13, PID: 13, Name: "middle", Priority: 49}
	higherTask  = trace.Task{TID: 14, PID: 14, Name: "higher", Priority: 9}
	kernelTask  = trace.Task{TID: 15, Name: "kworker/0:1", Priority: trace.OrdinaryPriority}
	idleTask    = trace.Task{Name: "swapper", Priority: trace.OrdinaryPriority}
)

const (
	msec     = 1_000_000
	cycleEnd = 30 * msec
)

func handsOver(at int64, from trace.Task, state trace.State, to trace.Task) trace.Event {
	e := trace.Event{Time: at, Kind: trace.Switch, Current: from, State: state, Next: to}
	if from.PID != 0 {
		e.Site.IP = 0x1000
	}
	return e
}

func wakeOf(at int64, task trace.Task) trace.Event {
	return trace.Event{Time: at, Kind: trace.Wake, Next: trace.Task{TID: task.TID}}
}

func interruptWakes(at int64, task trace.Task) trace.Event {
	e := wakeOf(at, task)
	e.InInterrupt = true
	return e
}

func boostOfHolder(at int64) trace.Event {
	return trace.Event{Time: at, Kind: trace.Boost, Next: trace.Task{TID: holderTask.TID, Priority: holderTask.Priority}}
}

// holdsLockUntil returns the events of a CPU on which holderTask runs throughout, and lets go of its lock at the time at.
func holdsLockUntil(at int64) []trace.Event {
	return []trace.Event{
		handsOver(-msec, idleTask, trace.Runnable, holderTask), boostOfHolder(at), handsOver(cycleEnd, holderTask, trace.Sleeping, idleTask),
	}
}

// divideCycle gives s, a cycle of controlTask, its parts. own and other are the events of its CPU and of another.
func divideCycle(s Spike, since int64, own, other []trace.Event) *Spike {
	own = append([]trace.Event{handsOver(1, idleTask, trace.Runnable, controlTask)}, own...)
	own = append(own, handsOver(cycleEnd, controlTask, trace.Sleeping, idleTask))
	var timeline Timeline
	for cpu, events := range [][]trace.Event{own, other} {
		trace.FillTasks(events)
		timeline.Add(cpu, events, since)
	}
	timeline.Index()
	s.Length = cycleEnd
	new(Replay).DivideLong(&timeline, ThreadInfo{TID: controlTask.TID, Priority: 80}, controlTask, &s, []Segment{{To: cycleEnd}})
	s.NameParts()
	return &s
}

// longCycle returns the explained spike of a cycle with those events. The trace is complete from since on.
func longCycle(t *testing.T, usualWork, since int64, events ...trace.Event) result.Spike {
	s := divideCycle(Spike{Start: 1, UsualWork: usualWork}, since, events, nil)
	sum := sumParts(s.Parts, func(*Part) bool { return true })
	if sum != cycleEnd {
		t.Errorf("the parts add up to %d: %+v", sum, s.Parts)
	}
	return s.Saved()
}

func TestAChainEndsAtItsCulprit(t *testing.T) {
	const woken = 29 * msec
	preemptedBy := func(task trace.Task) []trace.Event {
		return []trace.Event{
			handsOver(msec, controlTask, trace.Sleeping, task), handsOver(28*msec, task, trace.Sleeping, holderTask),
			wakeOf(woken, controlTask), handsOver(woken+1, holderTask, trace.Runnable, controlTask),
		}
	}
	for want, c := range map[string]struct {
		cause  result.Cause
		name   string
		events []trace.Event
	}{
		"control waited 28ms for holder, which ran": {result.CauseBlocked, "holder (pid 10)", []trace.Event{
			handsOver(msec, controlTask, trace.Sleeping, holderTask),
			wakeOf(woken, controlTask), handsOver(woken+1, holderTask, trace.Runnable, controlTask),
		}},
		"control waited 28ms for waiter, which waited for holder, which ran": {result.CauseBlocked, "holder (pid 10)", []trace.Event{
			handsOver(msec, controlTask, trace.Sleeping, holderTask),
			wakeOf(28*msec, waiterTask), handsOver(28*msec+1, holderTask, trace.Sleeping, waiterTask),
			wakeOf(woken, controlTask), handsOver(woken+1, waiterTask, trace.Runnable, controlTask),
		}},
		"control waited 28ms for holder, which middle (priority 50) preempted": {
			result.CauseInversion, "holder, preempted by middle (pid 10)", preemptedBy(middleTask),
		},
		"control waited 28ms for holder, which higher preempted": {result.CauseBlocked, "holder (pid 10)", preemptedBy(higherTask)},
		// The task that an interrupt happens to find on the CPU has no part in the wait.
		"control waited 28ms for a device": {result.CauseBlocked, "", []trace.Event{
			handsOver(msec, controlTask, trace.Blocked, holderTask),
			interruptWakes(woken, controlTask), handsOver(woken+1, holderTask, trace.Runnable, controlTask),
		}},
		"control waited 28ms for kworker/0:1, which waited for a device": {result.CauseBlocked, "", []trace.Event{
			handsOver(msec, controlTask, trace.Blocked, holderTask),
			interruptWakes(28*msec, kernelTask), handsOver(28*msec+1, holderTask, trace.Runnable, kernelTask),
			wakeOf(woken, controlTask), handsOver(woken+1, kernelTask, trace.Sleeping, controlTask),
		}},
	} {
		got := longCycle(t, 0, -never, c.events...)
		if got.Summary != want || got.Cause != c.cause || got.Culprit != c.name {
			t.Errorf("got %s: %s: %q, want %q", got.Cause, got.Culprit, got.Summary, want)
		}
	}
}

func TestAWaitBeforeTheTraceIsCompleteNamesNobody(t *testing.T) {
	got := longCycle(t, 0, 20*msec, handsOver(msec, controlTask, trace.Sleeping, holderTask),
		wakeOf(29*msec, controlTask), handsOver(29*msec+1, holderTask, trace.Runnable, controlTask))
	if got.Culprit != "" {
		t.Errorf("%+v", got)
	}
}

func TestTheUsualWorkIsNoCause(t *testing.T) {
	for usualWork, want := range map[int64]result.Cause{0: result.CauseOverrun, 20 * msec: result.CausePreempted} {
		got := longCycle(t, usualWork, -never,
			handsOver(5*msec, controlTask, trace.Runnable, higherTask), handsOver(15*msec, higherTask, trace.Sleeping, controlTask))
		if got.Cause != want {
			t.Errorf("with a usual work of %d ns, the cause is %s", usualWork, got.Cause)
		}
	}
}

func TestSamplesInPageFaultsAreFaulting(t *testing.T) {
	for faults, want := range map[int]result.Cause{1: result.CauseOverrun, 2: result.CauseOverrun, 5: result.CausePageFault} {
		var ticks []trace.Event
		for i := range 7 {
			ticks = append(ticks, trace.Event{Time: int64(i+1) * 4 * msec, Kind: trace.Tick, Next: controlTask})
			if i < faults {
				ticks[i].Activity = trace.Faulting
			}
		}
		got := longCycle(t, 0, -never, ticks...)
		if got.Cause != want {
			t.Errorf("with %d of 7 samples in faults, the cause is %s", faults, got.Cause)
		}
	}
}

func TestASignalInAWaitIsNotItsCause(t *testing.T) {
	got := longCycle(t, 0, -never,
		handsOver(msec, controlTask, trace.Sleeping, holderTask), handsOver(25*msec, holderTask, trace.Runnable, waiterTask),
		wakeOf(25*msec+1, controlTask), handsOver(25*msec+2, waiterTask, trace.Sleeping, controlTask),
		handsOver(25*msec+9000, controlTask, trace.Sleeping, holderTask),
		wakeOf(29*msec, controlTask), handsOver(29*msec+1, holderTask, trace.Runnable, controlTask))
	if got.Summary != "control waited 28ms for holder, which ran" {
		t.Errorf("%+v", got)
	}
}

func TestASentenceAddsUpTheWaitsForOneCulprit(t *testing.T) {
	var events []trace.Event
	for _, from := range []int64{msec, 15 * msec} {
		events = append(events, handsOver(from, controlTask, trace.Sleeping, holderTask),
			wakeOf(from+12*msec, controlTask), handsOver(from+12*msec+1, holderTask, trace.Runnable, controlTask))
	}
	got := longCycle(t, 0, -never, events...)
	if got.Summary != "control waited 24ms for holder, which ran" {
		t.Errorf("%+v", got)
	}
}

func TestWorkWithoutAnInterruptIsWork(t *testing.T) {
	const afterSwitch = 500
	got := divideCycle(Spike{Start: afterSwitch}, -never, nil, nil).Saved()
	if got.Cause != result.CauseOverrun {
		t.Errorf("%+v", got)
	}
}

func TestSamplesInTheUsualWorkAreLeftOut(t *testing.T) {
	ticks := []trace.Event{{Time: msec, Kind: trace.Tick, Next: controlTask}, {Time: 5 * msec, Kind: trace.Tick, Next: controlTask}}
	got := divideCycle(Spike{Start: 1, UsualWork: 2 * msec}, -never, ticks, nil).Work.Links[0].Samples
	if len(got) != 1 || got[0].Time != 5*msec {
		t.Errorf("%+v", got)
	}
}

func TestASpinForALockNamesItsHolder(t *testing.T) {
	for activity, want := range map[trace.Activity]string{trace.Spinning: "holder (pid 10)", 0: ""} {
		own := []trace.Event{boostOfHolder(msec)}
		for at := int64(4 * msec); at < 29*msec; at += 4 * msec {
			own = append(own, trace.Event{Time: at, Kind: trace.Tick, Next: controlTask, Activity: activity})
		}
		got := divideCycle(Spike{Start: 1}, -never, own, holdsLockUntil(29*msec)).Saved()
		if got.Culprit != want {
			t.Errorf("with the activity %d: %+v", activity, got)
		}
	}
}

func TestAWakeUpMeantForAnotherThreadIsNoCause(t *testing.T) {
	const condition, mutex = 0x20000, 0x30000
	waits := func(at int64, syscallArg uint64, to trace.Task) trace.Event {
		e := handsOver(at, controlTask, trace.Sleeping, to)
		e.SyscallArg = syscallArg
		return e
	}
	got := longCycle(t, 0, -never,
		waits(msec, condition, holderTask), handsOver(25*msec, holderTask, trace.Runnable, waiterTask),
		wakeOf(25*msec+1, controlTask), handsOver(25*msec+2, waiterTask, trace.Runnable, controlTask),
		waits(25*msec+3000, mutex, waiterTask),
		wakeOf(25*msec+6000, controlTask), handsOver(25*msec+6001, waiterTask, trace.Sleeping, controlTask),
		waits(25*msec+9000, condition+4, holderTask),
		wakeOf(29*msec, controlTask), handsOver(29*msec+1, holderTask, trace.Runnable, controlTask))
	if got.Summary != "control waited 28ms for holder, which ran" {
		t.Errorf("%+v", got)
	}
}

func TestSeveralLesserTasksMakeAnInversion(t *testing.T) {
	otherMiddle := trace.Task{TID: 16, PID: 16, Name: "middle too", Priority: middleTask.Priority}
	for second, want := range map[trace.Task]string{otherMiddle: "holder, preempted by other tasks (pid 10)", higherTask: "holder (pid 10)"} {
		got := longCycle(t, 0, -never,
			handsOver(msec, controlTask, trace.Sleeping, middleTask), handsOver(14*msec, middleTask, trace.Sleeping, second),
			handsOver(27*msec, second, trace.Sleeping, holderTask),
			wakeOf(29*msec, controlTask), handsOver(29*msec+1, holderTask, trace.Runnable, controlTask))
		if got.Culprit != want {
			t.Errorf("beside %s: %+v", second.Name, got)
		}
	}
}

func TestASpinThatIsPreemptedIsOneWait(t *testing.T) {
	own := []trace.Event{boostOfHolder(msec)}
	for at := int64(4 * msec); at < 29*msec; at += 4 * msec {
		own = append(own, handsOver(at-2000, controlTask, trace.Runnable, higherTask),
			handsOver(at-1000, higherTask, trace.Sleeping, controlTask),
			trace.Event{Time: at, Kind: trace.Tick, Next: controlTask, Activity: trace.Spinning})
	}
	got := divideCycle(Spike{Start: 1}, -never, own, holdsLockUntil(29*msec)).Saved()
	if got.Summary != "control waited 28ms for holder, which ran" {
		t.Errorf("%+v", got)
	}
}

func TestRepliesToTwoRequestsAreTwoWaits(t *testing.T) {
	got := longCycle(t, 0, -never,
		wakeOf(msec-1, holderTask), handsOver(msec, controlTask, trace.Sleeping, holderTask),
		wakeOf(28*msec, controlTask), handsOver(28*msec+1, holderTask, trace.Sleeping, controlTask),
		handsOver(28*msec+9000, controlTask, trace.Sleeping, waiterTask),
		wakeOf(29*msec, controlTask), handsOver(29*msec+1, waiterTask, trace.Sleeping, controlTask))
	if got.Summary != "control waited 27ms for holder, which ran" {
		t.Errorf("%+v", got)
	}
}
