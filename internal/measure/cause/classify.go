package cause

import (
	"math"

	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/wait"
)

// This file holds the rules: what a stretch of a spike counts as, given the state of the CPU and of the thread.

const (
	// longHandler is more than a device's handler takes, in ns. In a virtual machine, one
	// that seems to take longer has more likely been stalled by the host.
	longHandler = 100_000
	// deadlinePriority stands for SCHED_DEADLINE.
	deadlinePriority = 100
	// maxFaultCost is the most that a minor page fault plausibly costs, in ns.
	maxFaultCost = 20_000
)

// restEnd returns when the rest ends that takt made the thread take, if it did.
func (r *Replay) restEnd() int64 {
	if !r.spike.Rested || r.leftAt == math.MinInt64 {
		return math.MinInt64
	}
	return r.leftAt + wait.RestLength
}

// sleepEnd returns the time from which a thread that runs Go code was out of its own sleep.
func (r *Replay) sleepEnd() int64 {
	s := r.spike
	switch {
	case !r.thread.RunsGo:
		return never
	case s.Held == 0 && s.Asked == never: // it had no sleep
		return math.MinInt64
	}
	return s.Due + s.Late - s.Held.Nanos()
}

// classify says what kept the thread from starting, in a stretch without events that begins at now.
func (r *Replay) classify(now, length int64) Part {
	running := r.current.TID == r.thread.TID
	if now < r.since {
		return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}
	}
	if !running && r.leftAt == math.MinInt64 && r.since > r.spike.Due {
		return r.partAfterGap()
	}
	if !running {
		if p, ok := r.heldOff(now); ok {
			return p
		}
	}
	awake := running || r.state == trace.Runnable
	if len(r.handlers) > 0 {
		// A softirq runs with interrupts on, so it is not what kept the timer from firing.
		entry := r.handlers[len(r.handlers)-1]
		if awake || entry.Kind != trace.SoftirqEnter {
			return r.handlerPart(entry, length)
		}
	}
	switch {
	case running:
		return r.ownPart(now, length)
	case r.current.Idle():
		return Part{Kind: result.PartTimerLate, cause: result.CauseTimerLate}
	case r.current.TID == trace.UnknownTID:
		return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}
	case !awake && (r.preemptedBeforeWake() || r.delaysTimerTask()):
		return r.taskPart(result.PartTask, result.CausePreempted)
	case !awake, r.awaitsIPI && r.outranks(r.current):
		return r.taskPart(result.PartTimerLate, result.CauseTimerLate)
	case r.outranks(r.current):
		return r.taskPart(result.PartTask, result.CauseKernel)
	}
	return r.taskPart(result.PartTask, result.CausePreempted)
}

// preemptedBeforeWake reports whether a thread that is not yet awake has lost the CPU all the same, to a task that it cannot displace.
// If its timer is late on this CPU, this CPU has stalled, whoever has it. One that is late on another shows nothing of the kind.
func (r *Replay) preemptedBeforeWake() bool {
	if !r.cannotDisplace(r.current) {
		return false
	}
	e := r.next(func(e *trace.Event) bool { return r.wakesThread(e) || e.Kind == trace.Switch })
	return e == nil || e.Kind == trace.Switch || e.Remote
}

// delaysTimerTask reports whether the current task keeps the CPU from the task in which the thread's timer is to expire.
func (r *Replay) delaysTimerTask() bool {
	timerTask := r.spike.TimerTask
	if timerTask.Idle() || timerTask.TID == r.current.TID {
		return false
	}
	return !timerTask.RealTime() || r.current.Priority <= timerTask.Priority
}

// outranks reports whether the thread should take the CPU from a task at once.
func (r *Replay) outranks(task trace.Task) bool {
	return r.thread.Priority > 0 && int(task.Priority) > 99-r.thread.Priority
}

// cannotDisplace reports whether a task is a real-time one that keeps the CPU though the thread is awake.
func (r *Replay) cannotDisplace(task trace.Task) bool {
	return task.RealTime() && !r.outranks(task)
}

// partAfterGap is for a trace that does not show when the thread was woken. Only a
// real-time task that it could not have displaced explains anything then.
func (r *Replay) partAfterGap() Part {
	if r.cannotDisplace(r.current) && !r.spike.Blocked {
		return r.taskPart(result.PartTask, result.CausePreempted)
	}
	return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}
}

// heldOff returns the part for a thread that could not have run, whatever the CPU did meanwhile.
func (r *Replay) heldOff(now int64) (p Part, ok bool) {
	s := r.spike
	throttled := func(by string) (Part, bool) {
		return Part{Kind: result.PartThrottled, Name: by, cause: result.CauseThrottled}, true
	}
	switch r.state {
	case trace.Stopped:
		return Part{Kind: result.PartStopped, cause: result.CauseStopped}, true
	case trace.Blocked, trace.Dead:
		if s.Major > 0 {
			return Part{Kind: result.PartFault, cause: result.CausePageFault}, true
		}
		return Part{Kind: result.PartOwn, Name: nameKernelWait, cause: result.CauseUnknown}, true
	case trace.Sleeping:
		switch {
		case now < r.restEnd():
			return throttled(NameRest)
		case now >= r.sleepEnd():
			return Part{Kind: result.PartOwn, Name: nameRuntime, cause: result.CauseRuntime}, true
		case s.Blocked: // in some other sleep than its own, as in a frozen cgroup
			return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}, true
		case s.inWork(now):
			return Part{Kind: result.PartBlocked, cause: result.CauseBlocked}, true
		case now < s.WaitEnd:
			return Part{Kind: result.PartOwn, Name: nameMainWait, cause: result.CauseUnknown}, true
		case now < s.SlackEnd:
			return Part{Kind: result.PartSlack, cause: result.CauseSlack}, true
		}
	case trace.Runnable:
		switch {
		case r.thread.Priority == 0 && s.OutOfQuota:
			return throttled(NameQuota)
		case r.thread.Priority == 0 || !r.priorityBypassed:
		case r.thread.Priority == deadlinePriority: // by its own budget, or by the fair server
			return throttled("")
		case r.thread.FairServer && !r.current.Idle():
			return throttled(NameFairServer)
		case r.thread.RealTimeLimit:
			return throttled(NameRealTime)
		default:
			return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}, true
		}
	}
	return Part{}, false
}

func (r *Replay) handlerPart(entry *trace.Event, length int64) Part {
	p := Part{cause: result.CauseInterrupts}
	p.Kind, p.Name = scene.Describe(entry.Kind, entry.Name)
	if p.Kind == result.PartSoftirq {
		return p
	}
	// Setting the next timer leaves a virtual machine, and the host may keep the CPU for long.
	if r.thread.Guest && ((entry.Kind == trace.TimerEnter && !r.thread.Polls) || length > longHandler) {
		p.cause = result.CauseTimerLate
	}
	return p
}

func (r *Replay) ownPart(now, length int64) Part {
	switch {
	case now < r.spike.WorkEnd:
		return Part{Kind: result.PartOwn, Name: nameWork, cause: result.CauseOverrun}
	case r.spike.inWork(now):
		return Part{Kind: result.PartOwn, Name: nameOwnWork, cause: result.CauseOverrun}
	case now >= r.sleepEnd() && r.spike.Asked != never: // with a tail, it may have been spinning
		return Part{Kind: result.PartOwn, Name: nameRuntime, cause: result.CauseRuntime}
	case length < r.spike.Late && length <= entryCost:
		return Part{Kind: result.PartOwn, cause: overhead}
	}
	return Part{Kind: result.PartOwn, cause: result.CauseTimerLate}
}

func (r *Replay) taskPart(kind result.PartKind, cause result.Cause) Part {
	p := Part{Kind: kind, Name: r.current.Name, PID: r.current.PID, tid: r.current.TID, cause: cause}
	p.priority = trace.RealTimePriority(r.current.Priority)
	if cause == result.CauseKernel && r.stack != nil && r.thread.Function != nil {
		p.Function = r.thread.Function(r.stack)
	}
	return p
}

// relabelFaults renames the thread's own time, if it had enough page faults to fill that.
func (r *Replay) relabelFaults() {
	for i := range r.parts {
		p := &r.parts[i]
		if p.Kind == result.PartOwn && p.Name == "" && r.spike.Faults > 0 && p.Length <= maxFaultCost*int64(r.spike.Faults) {
			p.Kind = result.PartFault
			p.cause = result.CausePageFault
		}
	}
}
