package watch

import (
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/trace"
)

// This file turns a thread's switches and wake-ups into its waits.

// maxReturn is longer than a woken thread runs on its way out of the kernel, in ns.
const maxReturn = 100_000

// A thread is one of the program's, for as long as it lives.
type thread struct {
	id       int32 // as the kernel numbers it; 0 until that is known
	pid, tid int32 // as this process does
	name     string
	priority int32 // as trace.Task.Priority, when it last left a CPU
	existed  bool  // it was there before the watch
	role     role
	history  history

	switchedIn bool  // the trace has shown it getting a CPU, and not yet leaving that
	wokenAt    int64 // when it was last woken before it had left its CPU
	firstAwake int64 // when it was first seen awake
	awakeSince int64 // grid.Never while it sleeps
	awakeFor   int64 // the time before that in which it was not asleep

	wait    wait // its latest
	phase   phase
	stopped bool // a signal or a freezer stopped it on its way out of that wait
	timeout timeout
	timer   *timer // the timerfd or POSIX timer that last woke it

	main   mainWait
	cycles cycles
	row    *row // nil before its first cycle
}

func newThread(pid, tid int32) *thread {
	return &thread{pid: pid, tid: tid, priority: trace.OrdinaryPriority, firstAwake: grid.Never, awakeSince: grid.Never}
}

// realTimePriority is from 1 to 99, or 100 under SCHED_DEADLINE. It is 0 for an ordinary thread.
func (t *thread) realTimePriority() int { return trace.RealTimePriority(t.priority) }

func (t *thread) isRealTime() bool { return t.realTimePriority() > 0 }

// awake returns for how long the thread has not been asleep, up to now.
func (t *thread) awake(now int64) int64 { return t.awakeFor + max(now-t.awakeSince, 0) }

// forget drops the state of t that is valid only while the trace has no holes.
func (t *thread) forget() {
	t.history = history{}
	t.switchedIn = false
	t.awakeSince = grid.Never
	t.phase = noWait
	t.timeout.armed = false
	t.timer = nil
	t.main.pending = t.main.pending[:0]
	t.cycles.interrupt()
}

func (w *Watcher) switched(s *trace.Step) {
	c := &w.cpus[s.CPU]
	c.task = trace.Task{TID: s.Other, Priority: s.OtherPriority}
	c.inInterrupt = false
	if s.Current == 0 {
		return
	}
	t := w.members.current(s)
	if t != nil {
		w.switchedOut(t, s)
	}
}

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
		t.wait.object = objectOf(s.Operand)
		t.wait.realTime = t.isRealTime()
		t.awakeFor = t.awake(s.Time)
		t.awakeSince = grid.Never
	case trace.Dead:
		w.exited(t, s.Time)
	case trace.Runnable, trace.Blocked, trace.Stopped: // these are part of its work
	}
}

// isReturning reports whether a thread that leaves its CPU is still on its way out of its last wait, so that its cycle has not begun.
// There it can be preempted, throttled by a quota, stopped or frozen.
func (t *thread) isReturning(s *trace.Step) bool {
	const maxInstruction = 4 // to restart a system call, the kernel moves the thread back by one instruction
	site := t.wait.site
	if t.phase != resumed || s.Site.SP != site.SP || site.IP-s.Site.IP > maxInstruction {
		return false
	}
	switch s.State {
	case trace.Runnable:
		return s.Time-t.wait.start < maxReturn
	case trace.Sleeping, trace.Blocked:
		return s.Interrupted || s.Site.IP != site.IP
	case trace.Stopped:
		return s.Interrupted || s.Site.IP != site.IP || s.Time-t.wait.start < maxReturn
	case trace.Dead:
	}
	return false
}

func (w *Watcher) switchedIn(s *trace.Step) {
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
		w.wokeUnseen(t, s.Time)
	}
	t.wokenAt = 0
	t.history.add(change{at: s.Time, cpu: int32(s.CPU), running: true})
	if t.phase == woken {
		t.resume(s.Time)
	}
}

// wokeUnseen ends the wait of a thread that runs, though the trace has no wake-up since it went to sleep.
func (w *Watcher) wokeUnseen(t *thread, at int64) {
	switch {
	case w.endByOverdueTimeout(t, at) || w.endByOverdueTimer(t, at):
	case t.wokenAt != 0: // another CPU began to wake it just as it left its own
		t.endWait(t.wait.entered, at)
	default: // a kernel can leave out all that happens while certain tasks have a CPU
		t.wait.unseen = true
		t.endWait(t.wait.entered, at)
	}
}

func (w *Watcher) woke(s *trace.Step) {
	t := w.members.byID[s.Other]
	if t == nil {
		return
	}
	last := t.history.last()
	remote := int(last.cpu) != s.CPU
	if last.running {
		t.wokenAt = s.Time
	}
	if !last.running || remote { // if it still seems to run on another CPU, it is on its way off that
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
		t.wait.abandoned = w.clocks.latest(t.timeout.soft, t.timeout.started)
	}
	t.endWait(s.Time, s.Time)
}

// executed ends the threads of a process that has begun another program. What they did was that program's launch.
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
