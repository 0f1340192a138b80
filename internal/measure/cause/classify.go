package cause

import (
	"math"

	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/wait"
)

// This file holds the rules that give each [Part] of a spike its kind and its cause, from the state of the CPU and of the thread
// that the [Replay] has reached.

const (
	// longHandler is an upper bound on the run time of a device's interrupt handler, in ns. In a virtual machine, a handler that seems
	// to take longer has more likely been stalled by the host.
	longHandler = 100_000
	// deadlinePriority is the [ThreadInfo.Priority] of a thread under SCHED_DEADLINE.
	deadlinePriority = 100
	// maxFaultCost is the maximum plausible cost of a minor page fault, in ns.
	maxFaultCost = 20_000
)

// restEnd returns when the thread's forced rest (see [Spike.Rested]) ends, or math.MinInt64 if there was none or its start is
// unknown.
func (r *Replay) restEnd() int64 {
	if !r.spike.Rested || r.switchedOutAt == math.MinInt64 {
		return math.MinInt64
	}
	return r.switchedOutAt + wait.RestLength
}

// sleepEnd returns when the thread woke from the sleep before its cycle. Any later delay is due to Go's runtime. The result is never
// if the thread runs no Go code, and math.MinInt64 if it did not sleep.
func (r *Replay) sleepEnd() int64 {
	s := r.spike
	switch {
	case !r.thread.RunsGo:
		return never
	case s.Held == 0 && s.WakeTarget == never: // the thread did not sleep
		return math.MinInt64
	}
	return s.Due + s.Length - s.Held.Nanos()
}

// classify returns the part that says what delayed the thread during the length ns that begin at now. No event lies within that time.
// The caller sets the part's Length.
func (r *Replay) classify(now, length int64) Part {
	running := r.current.TID == r.thread.TID
	if now < r.since {
		return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}
	}
	if !running && r.switchedOutAt == math.MinInt64 && r.since > r.spike.Due {
		return r.partWithoutWake()
	}
	if !running {
		if p, ok := r.cannotRunPart(now); ok {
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

// preemptedBeforeWake reports whether the thread, which is still asleep, counts as preempted because the current task would keep the
// CPU even if the thread were awake. The exception is a late wake-up on this CPU before the next switch: that shows that this CPU
// stalled, whichever task had it. A late wake-up from another CPU shows no such stall.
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

// outranks reports whether the thread is real-time and has a higher priority than task, so that it should preempt task at once.
func (r *Replay) outranks(task trace.Task) bool {
	return r.thread.Priority > 0 && int(task.Priority) > 99-r.thread.Priority
}

// cannotDisplace reports whether task is real-time and has at least the thread's priority, so that the thread cannot preempt it.
func (r *Replay) cannotDisplace(task trace.Task) bool {
	return task.RealTime() && !r.outranks(task)
}

// partWithoutWake returns the part to use when the trace starts too late to show when the thread was woken. The cause is then
// unknown, unless the current task is a real-time task that the thread could not have preempted.
func (r *Replay) partWithoutWake() Part {
	if r.cannotDisplace(r.current) && !r.spike.Blocked {
		return r.taskPart(result.PartTask, result.CausePreempted)
	}
	return Part{Kind: result.PartUnknown, cause: result.CauseUnknown}
}

// cannotRunPart returns the part for a thread that could not have run at the time now, whatever the CPU was doing: for example,
// because it was stopped, blocked or throttled. ok is false if the thread's own state does not explain the delay.
func (r *Replay) cannotRunPart(now int64) (p Part, ok bool) {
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
		case s.Blocked: // not the sleep until its deadline, but for example a frozen cgroup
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
		case r.thread.Priority == deadlinePriority: // throttled by its own runtime budget, or by the fair server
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

// handlerPart returns the part for length ns spent in the interrupt handler or softirq that began with the event entry.
func (r *Replay) handlerPart(entry *trace.Event, length int64) Part {
	p := Part{cause: result.CauseInterrupts}
	p.Kind, p.Name = scene.Describe(entry.Kind, entry.Name)
	if p.Kind == result.PartSoftirq {
		return p
	}
	// In a virtual machine, programming the next timer causes a VM exit, and the host may then keep the CPU for a long time.
	if r.thread.Guest && ((entry.Kind == trace.TimerEnter && !r.thread.Polls) || length > longHandler) {
		p.cause = result.CauseTimerLate
	}
	return p
}

// ownPart returns the part for the length ns from now on, in which the thread itself had the CPU.
func (r *Replay) ownPart(now, length int64) Part {
	switch {
	case now < r.spike.WorkEnd:
		return Part{Kind: result.PartOwn, Name: namePreviousWork, cause: result.CauseOverrun}
	case r.spike.inWork(now):
		return Part{Kind: result.PartOwn, Name: nameOwnWork, cause: result.CauseOverrun}
	case now >= r.sleepEnd() && r.spike.WakeTarget != never: // a thread that did not sleep may have been busy-waiting
		return Part{Kind: result.PartOwn, Name: nameRuntime, cause: result.CauseRuntime}
	case length < r.spike.Length && length <= entryCost:
		return Part{Kind: result.PartOwn, cause: overhead}
	}
	return Part{Kind: result.PartOwn, cause: result.CauseTimerLate}
}

// taskPart returns a part that names the current task, with the given kind and cause.
func (r *Replay) taskPart(kind result.PartKind, cause result.Cause) Part {
	p := Part{Kind: kind, Name: r.current.Name, PID: r.current.PID, tid: r.current.TID, cause: cause}
	p.priority = trace.RealTimePriority(r.current.Priority)
	if cause == result.CauseKernel && r.stack != nil && r.thread.Function != nil {
		p.Function = r.thread.Function(r.stack)
	}
	return p
}

// relabelFaults turns each unnamed part of the thread's own time into a page-fault part, if the thread had enough page faults to
// account for the part's length.
func (r *Replay) relabelFaults() {
	for i := range r.parts {
		p := &r.parts[i]
		if p.Kind == result.PartOwn && p.Name == "" && r.spike.Faults > 0 && p.Length <= maxFaultCost*int64(r.spike.Faults) {
			p.Kind = result.PartFault
			p.cause = result.CausePageFault
		}
	}
}
