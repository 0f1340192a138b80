package watch

import (
	"github.com/takt/takt/internal/measure/trace"
)

// A thread is one of the program's, for as long as it lives.
type thread struct {
	id       int32 // as the kernel numbers it
	pid, tid int32 // as this process does; 0 until it has run
	name     string
	priority int32 // as trace.Task.Priority
	trail    trail

	sleep      uint64 // the timer of the sleep that it is in, or 0
	due        wait   // whose timer has expired; its cycle begins when the thread runs
	isDue      bool
	abandoned  int64 // the deadline of the last sleep that something else ended
	wokeUnseen int64 // when it last came out of a wait with no wake-up on record
	sleptAt    int64 // when it last left its CPU to wait for anything
	activeAt   int64 // when it last began or ended a timed wait

	last         cycle // the zero value before the first
	working      bool  // it has not waited since that one began
	latest       int64 // of the deadlines that it has given as a time
	rested       int64 // the longest sleep since then that it has given as a length
	exact, loose schedule
	habit        habit
	cycles       int64
	row          *row // nil before its first cycle

	chosen    bool
	choiceFor string // the name for which chosen was found
}

func newThread(id int32) *thread {
	return &thread{id: id, priority: trace.OrdinaryPriority, loose: schedule{loose: true}}
}

func (t *thread) rename(name []byte) {
	if string(name) != t.name {
		t.name = string(name)
	}
}

// realTimePriority is from 1 to 99, or 100 under SCHED_DEADLINE. It is 0 for an ordinary thread.
func (t *thread) realTimePriority() int { return max(99-int(t.priority), 0) }

// forget drops all that rests on an unbroken record.
func (t *thread) forget() {
	t.sleep = 0
	t.isDue = false
	t.trail = trail{}
	t.interrupt()
}

// interrupt makes the thread's next cycle follow none.
func (t *thread) interrupt() {
	t.working = false
	t.exact.interrupt()
	t.loose.interrupt()
}

// schedule returns the grid that the thread keeps to, or nil.
func (t *thread) schedule() *schedule {
	switch {
	case t.exact.holds():
		return &t.exact
	case t.loose.holds() && t.habit.aims():
		return &t.loose
	}
	return nil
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
		w.left(t, s)
	}
}

func (w *Watcher) arrived(s *trace.Step) {
	if s.TID == 0 {
		return
	}
	t := w.members.byTID[s.TID]
	if t == nil {
		return
	}
	// A kernel can leave out all that happens while certain tasks have the CPU, the wake-up included.
	place := t.trail.last()
	if !place.running && place.state == trace.Sleeping && !t.isDue {
		t.wokeUnseen = s.Time
		if t.sleep != 0 {
			w.sleepInterrupted(t, s.Time)
		}
	}
	t.trail.add(move{at: s.Time, cpu: s.CPU, running: true})
	if t.isDue {
		t.isDue = false
		w.cycle(t, &t.due, s.Time)
	}
}

// left takes a thread off its CPU.
func (w *Watcher) left(t *thread, s *trace.Step) {
	t.rename(s.TaskName())
	t.priority = s.Priority
	t.trail.add(move{at: s.Time, cpu: s.CPU, state: s.State})
	switch s.State {
	case trace.Sleeping:
		t.sleptAt = s.Time
		w.endWork(t, s.Time)
	case trace.Blocked: // a sleep that no signal can end is a driver's, and not the program's
		w.endSleep(t)
	case trace.Dead:
		w.endSleep(t)
		w.noteSilence(t, s.Time)
		if t.row != nil && t.row.thread == t {
			t.row.alive = false
		}
		w.members.remove(t)
	case trace.Runnable, trace.Stopped:
	}
}

func (w *Watcher) woke(s *trace.Step) {
	t := w.members.threads[s.Other]
	if t == nil {
		return
	}
	place := t.trail.last()
	if !place.running || place.cpu != s.CPU {
		// If it still seems to run on another CPU, it is on its way off that.
		t.trail.add(move{at: s.Time, cpu: place.cpu, running: place.running, state: trace.Runnable, remote: place.cpu != s.CPU})
	}
	if t.sleep != 0 {
		w.sleepInterrupted(t, s.Time)
	}
	address := w.cpus[s.CPU].expiring()
	if address != 0 {
		w.notified(t, address, s.Time)
	}
}
