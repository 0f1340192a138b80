package watch

import (
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/trace"
)

// This file turns a thread's context switches and wake-ups into [wait] records.

// maxKernelExit is an upper bound on how long a woken thread runs in the kernel before it returns to user space, in ns.
const maxKernelExit = 100_000

// A thread is the state of one thread of the watched program, kept until the thread exits.
type thread struct {
	kernelTID int32 // the TID in the initial PID namespace, which tracepoints use; 0 until it is known
	pid, tid  int32 // the PID and TID in the watching process's PID namespace
	name      string
	priority  int32 // the priority when the thread last left a CPU, on the kernel's scale (see trace.Task)
	existed   bool  // the thread existed before the watch began
	role      role
	history   history

	switchedIn bool  // the trace has shown the thread getting a CPU, and not yet leaving it
	wokenAt    int64 // the time of a wake-up that came while the thread was still on its CPU; 0 if none since it was switched in
	firstAwake int64 // when the thread was first seen awake; 0 if that was before the watch, grid.Never if it has not been
	awakeSince int64 // when the thread last woke; grid.Never while it sleeps
	awakeFor   int64 // the total time for which the thread was awake before awakeSince

	wait    wait // the thread's latest wait
	phase   phase
	stopped bool // a signal or a freezer stopped the thread while it was returning from that wait
	timeout timeout
	timer   *timer // the timerfd or POSIX timer that last woke the thread; nil if none has

	main   mainWait
	cycles cycles
	row    *row // nil before the thread's first cycle

	origin   origin
	handoffs handoffs
}

func newThread(pid, tid int32) *thread {
	return &thread{pid: pid, tid: tid, priority: trace.OrdinaryPriority, firstAwake: grid.Never, awakeSince: grid.Never}
}

// realTimePriority returns 1 to 99 for a real-time thread, 100 under SCHED_DEADLINE, and 0 for an ordinary thread.
func (t *thread) realTimePriority() int { return trace.RealTimePriority(t.priority) }

func (t *thread) isRealTime() bool { return t.realTimePriority() > 0 }

// awakeTime returns the total time for which t has been awake, up to the time now.
func (t *thread) awakeTime(now int64) int64 { return t.awakeFor + max(now-t.awakeSince, 0) }

// forget drops the state of t that is valid only while the trace has no holes.
func (t *thread) forget() {
	t.history = history{}
	t.switchedIn = false
	t.awakeSince = grid.Never
	t.phase = noWait
	t.timeout.armed = false
	t.timer = nil
	t.main.pending = t.main.pending[:0]
	t.cycles.forgetPrevious()
}

// switched handles a context switch, for the CPU and for the thread that leaves the CPU.
func (w *Watcher) switched(s *trace.Step) {
	c := &w.cpus[s.CPU]
	c.task = trace.Task{TID: s.Other, Priority: s.OtherPriority}
	c.inInterrupt = false
	tid := c.tid
	c.tid = 0
	if s.Current == 0 {
		return
	}
	t := w.members.current(s)
	// The switch of a thread that has exited has only its kernelTID, which is still unknown if it never left its CPU before.
	if t == nil && s.TID == 0 {
		t = w.members.byTID[tid]
		w.members.setKernelTID(t, s.Current)
	}
	if t != nil {
		w.switchedOut(t, s)
	}
}

// switchedOut handles the switch s, in which t leaves its CPU. If t goes to sleep, that is a wait.
func (w *Watcher) switchedOut(t *thread, s *trace.Step) {
	name := s.TaskName()
	if string(name) != t.name {
		t.name = string(name)
	}
	t.priority = s.Priority
	t.switchedIn = false
	state := s.State
	if t.isReturning(s) {
		t.phase = woken
		t.stopped = t.stopped || state != trace.Runnable
		if state != trace.Runnable {
			state = trace.Stopped // a freezer's stop looks like a sleep
		}
	}
	t.history.add(change{at: s.Time, cpu: int32(s.CPU), state: state, remote: state != s.State})
	switch state {
	case trace.Sleeping:
		if t.phase != entering || t.wait.site != s.Site {
			w.enterWait(t, s.Site, s.Time)
		}
		t.phase = asleep
		t.wait.object = objectOf(s.SyscallArg)
		t.wait.realTime = t.isRealTime()
		t.awakeFor = t.awakeTime(s.Time)
		t.awakeSince = grid.Never
	case trace.Dead:
		w.exited(t, s.Time)
	case trace.Runnable, trace.Blocked, trace.Stopped: // time in these states counts as the thread's work
	}
}

// isReturning reports whether t, which leaves its CPU in s, is still in the kernel on the way out of its latest wait. If so, its
// cycle has not begun. A thread can be preempted, throttled by a quota, stopped or frozen on that way.
func (t *thread) isReturning(s *trace.Step) bool {
	const maxInstruction = 4 // to restart a system call, the kernel moves the thread back by one instruction
	site := t.wait.site
	if t.phase != resumed || s.Site.SP != site.SP || site.IP-s.Site.IP > maxInstruction {
		return false
	}
	switch s.State {
	case trace.Runnable:
		return s.Time-t.wait.resumedAt < maxKernelExit
	case trace.Sleeping, trace.Blocked:
		return s.Interrupted || s.Site.IP != site.IP
	case trace.Stopped:
		return s.Interrupted || s.Site.IP != site.IP || s.Time-t.wait.resumedAt < maxKernelExit
	case trace.Dead:
	}
	return false
}

// switchedIn handles a thread getting a CPU. A thread that was woken resumes from its wait.
func (w *Watcher) switchedIn(s *trace.Step) {
	w.cpus[s.CPU].tid = s.TID
	if s.TID == 0 {
		return
	}
	t := w.members.thread(s.PID, s.TID)
	if t == nil {
		return
	}
	if t.switchedIn {
		w.hiddenSwitches++
	}
	t.switchedIn = true
	t.firstAwake = min(t.firstAwake, s.Time)
	t.awakeSince = min(t.awakeSince, s.Time)
	if t.phase == asleep {
		w.endWaitWithoutWakeUp(t, s.Time)
	}
	t.wokenAt = 0
	t.history.add(change{at: s.Time, cpu: int32(s.CPU), running: true})
	if t.phase == woken {
		t.resume(s.Time)
	}
}

// endWaitWithoutWakeUp ends the wait of t, which runs at the time at although the trace shows no wake-up since t went to sleep.
func (w *Watcher) endWaitWithoutWakeUp(t *thread, at int64) {
	switch {
	case w.endByOverdueTimeout(t, at) || w.endByOverdueTimer(t, at):
	case t.wokenAt != 0: // another CPU began to wake t just as t was leaving its own CPU
		t.endWait(t.wait.enteredAt, at)
	default: // some kernels omit all events while certain tasks have a CPU
		t.wait.latencyUnknown = true
		t.endWait(t.wait.enteredAt, at)
	}
}

// woke handles a wake-up. If the woken thread was in a wait, the wait ends, either by a timer or by this event.
func (w *Watcher) woke(s *trace.Step) {
	t := w.members.byKernelTID[s.Other]
	if t == nil {
		return
	}
	last := t.history.last()
	remote := int(last.cpu) != s.CPU
	if last.running {
		t.wokenAt = s.Time
	}
	if !last.running || remote { // a thread that still seems to run on another CPU is about to leave that CPU
		t.history.add(change{at: s.Time, cpu: last.cpu, running: last.running, state: trace.Runnable, remote: remote})
	}
	t.awakeSince = min(t.awakeSince, s.Time)
	onKernelLock := !last.running && last.state == trace.Blocked
	if t.phase != asleep && (t.phase != entering || onKernelLock) {
		return
	}
	if w.endByOverdueTimeout(t, s.Time) || w.endByExpiringTimer(t, s) {
		return
	}
	if t.timeout.armed {
		t.wait.cancelledDue = w.clocks.latestMonotonic(t.timeout.soft, t.timeout.armedAt)
	}
	t.endWait(s.Time, s.Time)
}

// executed handles an exec. It treats the process's threads as exited, and marks their rows as those of a launcher.
func (w *Watcher) executed(s *trace.Step) {
	if !w.members.pids[s.PID] {
		return
	}
	for _, t := range w.members.byTID {
		if t.pid == s.PID {
			w.exited(t, s.Time)
		}
	}
	w.analysis.ForgetProcess(s.PID)
	for _, r := range w.rows.all {
		r.launcher = r.launcher || (r.thread != nil && r.thread.pid == s.PID)
	}
	w.rows.anyRealTime = slices.ContainsFunc(w.rows.all, func(r *row) bool { return r.realTime && !r.launcher })
}
