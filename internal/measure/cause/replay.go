package cause

import (
	"cmp"
	"math"

	"github.com/takt/takt/internal/measure/scene"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

const never = math.MaxInt64

// ThreadInfo is what the replay must know of a sampling thread and its machine.
type ThreadInfo struct {
	TID      int32 // as the events number it
	Priority int   // real-time; 0 for an ordinary thread
	RunsGo   bool  // Go's runtime can hold it up
	Polls    bool  // it never sleeps, and its spikes are gaps
	Guest    bool  // the machine is virtual

	// These say which limits on real-time threads the kernel may apply. One that is known to be off is false.
	FairServer, RealTimeLimit bool

	// NoIdleWakes says that the trace leaves out all that an idle CPU does to wake the thread.
	NoIdleWakes bool
	// Function names the place of a kernel stack. It may be nil.
	Function func(stack []uint64) string
}

// A Replay goes once through the events of one CPU, and divides each spike into parts.
// The zero value is ready for Reset, and it allocates nothing once it has been used.
type Replay struct {
	thread ThreadInfo
	events []trace.Event // those still to come
	since  int64         // the trace is complete from then on

	// The state of the CPU after the events so far.
	current          trace.Task
	handlers         []*trace.Event // the entries of the interrupts under way, the innermost last
	stack            []uint64       // of current, at its last interrupt that had one
	priorityBypassed bool           // the scheduler has chosen a lower-priority task over a real-time one that could run

	// The state of the thread, while it is not current.
	state     trace.State
	leftAt    int64 // when it last left the CPU
	awaitsIPI bool  // another CPU has woken it, and this one has had no interrupt since

	spike *Spike
	parts []Part
}

// Reset begins a replay of events, which are complete from since on, and have been through [trace.FillTasks].
func (r *Replay) Reset(thread ThreadInfo, events []trace.Event, since int64) {
	*r = Replay{
		thread: thread, events: events, since: since,
		handlers: r.handlers[:0], parts: r.parts[:0],
		current: trace.Task{TID: thread.TID}, state: trace.Sleeping, leftAt: math.MinInt64,
	}
	if r.next(isSwitch) != nil { // without a switch, the trace names no task
		r.current = events[0].Current
	}
}

func isSwitch(e *trace.Event) bool { return e.Kind == trace.Switch }

// next returns the first event to come that matches, or nil.
func (r *Replay) next(match func(*trace.Event) bool) *trace.Event {
	for i := range r.events {
		if match(&r.events[i]) {
			return &r.events[i]
		}
	}
	return nil
}

// Parts divides a spike, which must come after those before it. They are valid until the next call.
func (r *Replay) Parts(s *Spike) []Part {
	r.spike = s
	r.parts = r.parts[:0]
	if r.thread.Polls && s.At > 0 { // it has just read the clock
		r.current = trace.Task{TID: r.thread.TID}
		r.handlers = r.handlers[:0]
	}
	r.divide(s.Due, s.Due+s.Late)
	r.relabelFaults()
	r.relabelStalls()
	if r.thread.NoIdleWakes && r.current.Idle() {
		r.current = trace.Task{TID: r.thread.TID}
	}
	return r.parts
}

// divide goes through the events up to end, and adds the parts from at on.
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
		// What the time counts as can also change at these instants.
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
		// Without its exit, only the spike in which an interrupt began can be put down to it.
		if !e.NoExit || e.Time >= r.spike.Due {
			r.handlers = append(r.handlers, e)
		}
		if e.Stack != nil {
			r.stack = e.Stack
		}
	case trace.Exit:
		for i := len(r.handlers) - 1; i >= 0; i-- {
			if r.handlers[i].Kind == e.Of {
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

// wake puts the thread in this CPU's queue.
func (r *Replay) wake(remote bool) {
	r.state = trace.Runnable
	r.awaitsIPI = remote
	r.priorityBypassed = r.priorityBypassed || (r.outranks(r.current) && r.keepsTheCPU())
}

// keepsTheCPU reports whether the scheduler is about to choose anew, and to keep the task that it has. That leaves
// no switch in the trace. It shows as a choice that was due at one interrupt, and is no longer due at a later one.
func (r *Replay) keepsTheCPU() bool {
	due := false
	e := r.next(func(e *trace.Event) bool {
		due = due || e.Resched == trace.ReschedDue
		return e.Kind == trace.Switch || (due && e.Resched == trace.ReschedNotDue)
	})
	return e != nil && e.Kind != trace.Switch && !r.current.Idle()
}

// endHandlerWithoutExit ends an interrupt whose exit is not traced. None nests in it, so it is over by the next event.
func (r *Replay) endHandlerWithoutExit() {
	last := len(r.handlers) - 1
	if last >= 0 && r.handlers[last].NoExit {
		r.handlers = r.handlers[:last]
	}
}

func (r *Replay) applySwitch(e *trace.Event) {
	if e.Current.TID == r.thread.TID {
		r.state = e.State
		r.leftAt = e.Time
		r.priorityBypassed = false
	}
	if r.thread.NoIdleWakes && e.Current.Idle() && r.state == trace.Sleeping && r.wasWokenUnseen(e.Time) {
		r.state = trace.Runnable
	}
	r.begin(e.Next)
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

// wasWokenUnseen reports whether the CPU, which has just left idle, woke the thread there.
// It did if no wake-up follows before the thread runs, and no other idle time that could hide one.
func (r *Replay) wasWokenUnseen(now int64) bool {
	e := r.next(func(e *trace.Event) bool {
		return e.Kind == trace.Wake || (e.Kind == trace.Switch && (e.Next.Idle() || e.Next.TID == r.thread.TID))
	})
	if e == nil { // the thread never ran again
		return now >= r.spike.Asked
	}
	return e.Kind == trace.Switch && !e.Next.Idle()
}

// begin gives a task the CPU. It adds what only the end of its turn shows: its process, and a priority that rose as it ran.
func (r *Replay) begin(task trace.Task) {
	r.current = task
	end := r.next(isSwitch)
	if end != nil && end.Current.TID == task.TID {
		r.current.PID = end.Current.PID
		r.current.Priority = min(task.Priority, end.Current.Priority)
	}
}
