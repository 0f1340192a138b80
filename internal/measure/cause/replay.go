package cause

import (
	"cmp"
	"math"

	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// never is a time later than any other.
const never = math.MaxInt64

// ThreadInfo is what a [Replay] must know about the thread whose spikes it divides, and about the machine.
type ThreadInfo struct {
	TID      int32 // the thread's ID in the trace; see [trace.Task.TID]
	Priority int   // the real-time priority, 1 to 99; 100 under SCHED_DEADLINE; 0 for an ordinary thread
	RunsGo   bool  // the thread runs Go code, so Go's runtime can delay it
	Polls    bool  // the thread never sleeps, and its spikes are gaps between two clock readings
	Guest    bool  // the machine is virtual

	// FairServer and RealTimeLimit say whether the kernel's fair server and its real-time throttling may take the CPU from real-time
	// threads. Each is false only if it is known to be off.
	FairServer, RealTimeLimit bool

	// NoIdleWakes says that the trace has no events for a wake-up of the thread on an idle CPU; see [trace.Options.SkipIdleWakes].
	NoIdleWakes bool
	// Function returns the name of the kernel function that an interrupt with this stack interrupted. It may be nil.
	Function func(stack []uint64) string
}

// A Replay steps through the trace events of one CPU, tracks the state of that CPU and of one thread, and so divides each of the
// thread's spikes into parts. The zero value is ready for Reset. A Replay reuses its memory, so it stops allocating after first use.
type Replay struct {
	thread ThreadInfo
	events []trace.Event // the events that have not been applied yet
	since  int64         // the time from which the trace is complete

	// The state of the CPU after the events so far.
	current          trace.Task     // the task that has the CPU
	handlers         []*trace.Event // the entry events of the interrupts and softirqs in progress, the innermost last
	stack            []uint64       // the kernel stack of current, from the last interrupt that recorded a stack
	priorityBypassed bool           // the scheduler chose a lower-priority task over a runnable real-time task

	// The state of the thread, while it is not current.
	state         trace.State
	switchedOutAt int64 // when the thread last left the CPU; math.MinInt64 if the events have not shown that
	awaitsIPI     bool  // another CPU has woken the thread, and this CPU has had no interrupt since

	spike *Spike // the spike that is being divided
	parts []Part // the parts of spike so far
}

// Reset begins a replay of events for thread. The events must be complete from the time since on, and must have been passed to
// [trace.FillTasks].
func (r *Replay) Reset(thread ThreadInfo, events []trace.Event, since int64) {
	*r = Replay{
		thread: thread, events: events, since: since,
		handlers: r.handlers[:0], parts: r.parts[:0],
		current: trace.Task{TID: thread.TID}, state: trace.Sleeping, switchedOutAt: math.MinInt64,
	}
	if r.next(isSwitch) != nil { // without a switch, the trace names no task
		r.switchIn(events[0].Current)
	}
}

func isSwitch(e *trace.Event) bool { return e.Kind == trace.Switch }

// next returns the first event not yet applied for which match is true, or nil.
func (r *Replay) next(match func(*trace.Event) bool) *trace.Event {
	for i := range r.events {
		if match(&r.events[i]) {
			return &r.events[i]
		}
	}
	return nil
}

// Parts divides s, and returns its parts, which are valid until the next call. Spikes must be passed in order of time.
func (r *Replay) Parts(s *Spike) []Part {
	r.spike = s
	r.parts = r.parts[:0]
	if r.thread.Polls && s.At > 0 { // a polling thread has just read the clock, so it has the CPU
		r.current = trace.Task{TID: r.thread.TID}
		r.handlers = r.handlers[:0]
	}
	r.divide(s.Due, s.Due+s.Length)
	r.relabelFaults()
	r.relabelStalls()
	if r.thread.NoIdleWakes && r.current.Idle() {
		r.current = trace.Task{TID: r.thread.TID}
	}
	return r.parts
}

// divide applies the events up to the time end, and adds to r.parts the parts for the time from at until end.
func (r *Replay) divide(at, end int64) {
	for len(r.events) > 0 && r.events[0].Time <= end {
		e := &r.events[0]
		if e.Kind == trace.NMI {
			at = r.addParts(at, e.Time-e.Length)
			r.parts = appendPart(r.parts, Part{Kind: result.PartNMI, Name: scene.NameNMI, Length: e.Time - at, cause: result.CauseInterrupts})
			at = max(at, e.Time)
		} else {
			at = r.addParts(at, e.Time)
		}
		r.events = r.events[1:]
		r.apply(e)
	}
	r.addParts(at, end)
	r.endHandlerWithoutExit()
}

// addParts adds the parts for the time between from and to, which has no events. It returns the later of the two.
func (r *Replay) addParts(from, to int64) int64 {
	for from < to {
		// The result of classify can change at these times too, and not only at events.
		until := to
		s := r.spike
		for _, t := range [...]int64{r.since, r.restEnd(), s.WorkEnd, s.SlackEnd, s.WaitEnd, s.Start, r.sleepEnd()} {
			if t > from {
				until = min(until, t)
			}
		}
		p := r.classify(from, until-from)
		p.Length = until - from
		r.parts = appendPart(r.parts, p)
		from = until
	}
	return from
}

// apply updates the state of the CPU and of the thread with the event e.
func (r *Replay) apply(e *trace.Event) {
	if e.Kind != trace.Wake && e.Kind != trace.NMI {
		r.awaitsIPI = false
		r.endHandlerWithoutExit()
	}
	switch e.Kind {
	case trace.Switch:
		r.applySwitch(e)
	case trace.Wake:
		if r.wakesThread(e) {
			r.wake(e.Remote)
		}
	case trace.TimerEnter, trace.IRQEnter, trace.SoftirqEnter:
		// An interrupt whose exit is not traced has no known end, so it counts only towards the spike in which it began.
		if !e.NoExit || e.Time >= r.spike.Due {
			r.handlers = append(r.handlers, e)
		}
		if e.Stack != nil {
			r.stack = e.Stack
		}
	case trace.Exit:
		for i := len(r.handlers) - 1; i >= 0; i-- {
			if r.handlers[i].Kind == e.EntryKind {
				r.handlers = r.handlers[:i]
				break
			}
		}
	case trace.Rename:
		r.current.Name = cmp.Or(e.Name, r.current.Name)
	}
}

func (r *Replay) wakesThread(e *trace.Event) bool {
	return e.Kind == trace.Wake && e.Next.TID == r.thread.TID
}

// wake records that the thread has been put in this CPU's run queue. remote says that another CPU put it there.
func (r *Replay) wake(remote bool) {
	r.state = trace.Runnable
	r.awaitsIPI = remote
	r.priorityBypassed = r.priorityBypassed || (r.outranks(r.current) && r.schedulerKeepsTask())
}

// schedulerKeepsTask reports whether the scheduler is about to run and to pick the current task again. That leaves no switch in the
// trace. It shows only as need_resched being set at one interrupt and clear at a later interrupt, with no switch in between.
func (r *Replay) schedulerKeepsTask() bool {
	due := false
	e := r.next(func(e *trace.Event) bool {
		due = due || e.Resched == trace.ReschedDue
		return e.Kind == trace.Switch || (due && e.Resched == trace.ReschedNotDue)
	})
	return e != nil && e.Kind != trace.Switch && !r.current.Idle()
}

// endHandlerWithoutExit ends the innermost interrupt if its exit is not traced. No other interrupt nests in such an interrupt, so it
// is over by the next event.
func (r *Replay) endHandlerWithoutExit() {
	last := len(r.handlers) - 1
	if last >= 0 && r.handlers[last].NoExit {
		r.handlers = r.handlers[:last]
	}
}

func (r *Replay) applySwitch(e *trace.Event) {
	if e.Current.TID == r.thread.TID {
		r.state = e.State
		r.switchedOutAt = e.Time
		r.priorityBypassed = false
	}
	if r.thread.NoIdleWakes && e.Current.Idle() && r.state == trace.Sleeping && r.wasWokenInIdle(e.Time) {
		r.state = trace.Runnable
	}
	r.switchIn(e.Next)
	threadWaits := r.thread.Priority > 0 && r.state == trace.Runnable
	otherWaits := e.Current.RealTime() && e.State == trace.Runnable
	switch {
	case e.Next.TID == r.thread.TID || r.current.RealTime():
		r.priorityBypassed = false
	case threadWaits || otherWaits:
		r.priorityBypassed = true
	}
	r.stack = nil
	r.handlers = r.handlers[:0] // under PREEMPT_RT a softirq can be preempted
}

// wasWokenInIdle reports whether the thread was woken during the idle time that ended at now; with NoIdleWakes, the trace omits such
// a wake-up. It concludes so if the thread next runs with no wake-up before that, and no other idle time that could hide a wake-up.
func (r *Replay) wasWokenInIdle(now int64) bool {
	e := r.next(func(e *trace.Event) bool {
		return e.Kind == trace.Wake || (e.Kind == trace.Switch && (e.Next.Idle() || e.Next.TID == r.thread.TID))
	})
	if e == nil { // the thread never ran again
		return now >= r.spike.WakeTarget
	}
	return e.Kind == trace.Switch && !e.Next.Idle()
}

// switchIn makes task the current task. It looks ahead to the switch in which task leaves the CPU, because only that switch shows the
// task's PID, and any rise in its priority while it ran. A priority that it inherited and gave up again shows only in a Boost.
func (r *Replay) switchIn(task trace.Task) {
	r.current = task
	end := r.next(func(e *trace.Event) bool {
		if e.Kind == trace.Boost && e.Next.TID == task.TID {
			r.current.Priority = min(r.current.Priority, e.Next.Priority)
		}
		return e.Kind == trace.Switch
	})
	if end != nil && end.Current.TID == task.TID {
		r.current.PID = end.Current.PID
		r.current.Priority = min(r.current.Priority, end.Current.Priority)
	}
}
