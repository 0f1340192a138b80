package cause

import (
	"cmp"
	"slices"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
)

// A Timeline holds the events of all CPUs during one long cycle, and tells what any task did then.
// The zero value is ready for Reset.
type Timeline struct {
	cpus        []cpuEvents // by number
	transitions []transition
	ticks       []*trace.Event // by time
	boosts      []transition
	since       int64 // the events of every CPU are complete from then on
}

type cpuEvents struct {
	events []trace.Event
	since  int64
}

// A transition is an event in which a task got a CPU, left it, was woken, or was handed a lock.
type transition struct {
	*trace.Event
	tid int32
	cpu int

	// These are for a wake-up.
	timer     bool   // a timer's function made it
	interrupt string // the name of the handler or the softirq that was under way, if any

	lentAt int64 // for the handover of a lock: when the task lent its priority to the holder
}

func (t *transition) leaves() bool { return t.Kind == trace.Switch && t.Current.TID == t.tid }

// A stretch is a time in which a task was waiting, or else belonged to one CPU.
type stretch struct {
	Segment
	waits bool
	left  *transition // by which a wait began; nil if that is not in the timeline
	woken *transition // by which it ended; nil likewise
}

// Reset empties the timeline, and keeps its memory.
func (t *Timeline) Reset() {
	for i := range t.cpus {
		t.cpus[i] = cpuEvents{events: t.cpus[i].events[:0], since: never}
	}
}

// Add takes a copy of the events of cpu, which are complete from since on. Index must follow the last call.
func (t *Timeline) Add(cpu int, events []trace.Event, since int64) {
	for len(t.cpus) <= cpu {
		t.cpus = append(t.cpus, cpuEvents{since: never})
	}
	c := &t.cpus[cpu]
	c.events = append(c.events, events...)
	c.since = since
	for i := range c.events {
		c.events[i].Stack = nil // its memory is the reader's
	}
}

// Index sorts the transitions by task and time.
func (t *Timeline) Index() {
	t.transitions = t.transitions[:0]
	t.ticks = t.ticks[:0]
	t.boosts = t.boosts[:0]
	t.since = -never
	for cpu, c := range t.cpus {
		if c.since != never {
			t.since = max(t.since, c.since)
		}
		t.indexCPU(cpu)
	}
	t.indexHandovers()
	slices.SortStableFunc(t.transitions, func(a, b transition) int { return cmp.Or(cmp.Compare(a.tid, b.tid), cmp.Compare(a.Time, b.Time)) })
	slices.SortFunc(t.ticks, func(a, b *trace.Event) int { return cmp.Compare(a.Time, b.Time) })
}

func (t *Timeline) indexCPU(cpu int) {
	events := t.cpus[cpu].events
	var inTimer bool
	var handler, softirq string
	for i := range events {
		e := &events[i]
		switch {
		case e.Kind == trace.Switch:
			t.transitions = append(t.transitions, transition{Event: e, tid: e.Current.TID, cpu: cpu})
			t.transitions = append(t.transitions, transition{Event: e, tid: e.Next.TID, cpu: cpu})
			handler, softirq = "", ""
		case e.Kind == trace.Wake:
			interrupt := cmp.Or(handler, softirq)
			timer := inTimer || interrupt == "TIMER"
			t.transitions = append(t.transitions, transition{Event: e, tid: e.Next.TID, cpu: cpu, timer: timer, interrupt: interrupt})
		case e.Kind == trace.Tick:
			t.ticks = append(t.ticks, e)
		case e.Kind == trace.Boost:
			t.boosts = append(t.boosts, transition{Event: e, cpu: cpu})
		case e.Kind == trace.IRQEnter && !e.NoExit:
			handler = e.Name
		case e.Kind == trace.SoftirqEnter:
			softirq = e.Name
		case e.Kind == trace.Exit && e.Of == trace.SoftirqEnter:
			softirq = ""
		case e.Kind == trace.Exit:
			handler = ""
		}
		inTimer = e.Timer == trace.TimerBegins || (inTimer && e.Timer != trace.TimerEnds)
	}
}

// indexHandovers adds a transition for each task that has lent its priority to a lock's holder, where that holder lets go.
func (t *Timeline) indexHandovers() {
	slices.SortFunc(t.boosts, func(a, b transition) int { return cmp.Compare(a.Time, b.Time) })
	loans := map[int32]*trace.Event{} // by holder
	for _, boost := range t.boosts {
		holder := boost.Next.TID
		loan := loans[holder]
		if boost.Current.TID != holder {
			loans[holder] = boost.Event
		} else if loan != nil && loan.Current.TID > 0 {
			boost.tid = loan.Current.TID
			boost.lentAt = loan.Time
			t.transitions = append(t.transitions, boost)
			delete(loans, holder)
		}
	}
}

// transitionsOf returns those of the task tid from the time from on.
func (t *Timeline) transitionsOf(tid int32, from int64) []transition {
	all := t.transitions
	all = all[sort.Search(len(all), func(i int) bool { return all[i].tid > tid || (all[i].tid == tid && all[i].Time >= from) }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].tid > tid })]
}

// lastWake returns the last wake-up of the task tid from from until to, or nil.
func (t *Timeline) lastWake(tid int32, from, to int64) *transition {
	all := t.transitionsOf(tid, from)
	for i := sort.Search(len(all), func(i int) bool { return all[i].Time >= to }) - 1; i >= 0; i-- {
		if all[i].Kind == trace.Wake {
			return &all[i]
		}
	}
	return nil
}

// stretches divides the time of the task tid from from until to. Each transition tells what the task did before it.
// If the task has none, it ran on lastCPU throughout.
func (t *Timeline) stretches(tid int32, from, to int64, lastCPU int) (all []stretch) {
	transitions := t.transitionsOf(tid, from)
	start := from
	var left *transition
	onCPU := false // as far as is known
	for i := 0; i < len(transitions) && from < to; i++ {
		next := &transitions[i]
		s := stretch{Segment: Segment{From: from, To: min(next.Time, to), CPU: next.cpu}}
		if next.Kind != trace.Switch {
			// A task can be woken while it is still on its CPU, before it has gone to sleep.
			stillRuns := onCPU || (i+1 < len(transitions) && transitions[i+1].leaves())
			earliest := from
			if next.Kind == trace.Boost { // other tasks may have preempted the spin
				earliest = max(start, next.lentAt)
			}
			spinFrom := t.spinStart(tid, earliest, s.To)
			if spinFrom < s.To { // a spin is a wait, though the task keeps its CPU
				onCPU = true
				all = append(all, stretch{Segment: Segment{From: from, To: s.To, CPU: lastCPU}})
				all = cutAt(all, spinFrom)
				s.From = spinFrom
			} else if stillRuns || next.Kind == trace.Boost || (left != nil && left.State == trace.Runnable) {
				continue
			}
			s.waits = true
			s.left = left
			s.woken = next
		} else if left != nil && left.State == trace.Stopped {
			s.State = trace.Stopped
		}
		if s.To > s.From {
			all = append(all, s)
		}
		from = s.To
		left = nil
		if next.Kind == trace.Switch {
			onCPU = !next.leaves()
		}
		if next.leaves() {
			left = next
		}
	}
	if from < to {
		waits := left != nil && left.State != trace.Runnable
		all = append(all, stretch{Segment: Segment{From: from, To: to, CPU: lastCPU}, waits: waits, left: left})
	}
	return all
}

// cutAt returns stretches, which are in order, without their time from at on.
func cutAt(stretches []stretch, at int64) []stretch {
	kept := sort.Search(len(stretches), func(i int) bool { return stretches[i].From >= at })
	if kept > 0 {
		stretches[kept-1].To = at
	}
	return stretches[:kept]
}

// spinStart returns since when the task tid had been spinning for a lock at the time to, as far as the tick shows.
// That is no earlier than from, and it is to if the task was not spinning.
func (t *Timeline) spinStart(tid int32, from, to int64) int64 {
	spinning := false
	for _, s := range slices.Backward(t.samples(tid, from, to)) {
		if s.Activity != trace.Spinning {
			from = s.Time
			break
		}
		spinning = true
	}
	if !spinning {
		return to
	}
	return from
}

// describe adds to task what the events in which it left a CPU show: its process, and whether it is a thread of the kernel.
func (t *Timeline) describe(task trace.Task, from int64) (described trace.Task, inKernel bool) {
	for _, next := range t.transitionsOf(task.TID, from) {
		if next.leaves() {
			return next.Current, next.Site.IP == 0 && next.State != trace.Dead
		}
	}
	return task, false
}

// samples returns where the kernel's tick found the task tid, from from until to.
func (t *Timeline) samples(tid int32, from, to int64) (samples []Sample) {
	first := sort.Search(len(t.ticks), func(i int) bool { return t.ticks[i].Time >= from })
	for _, e := range t.ticks[first:] {
		if e.Time > to {
			break
		}
		if e.Next.TID == tid {
			samples = append(samples, Sample{PID: e.Next.PID, IP: e.Site.IP, Operand: e.Operand, Time: e.Time, Activity: e.Activity})
		}
	}
	return samples
}

// eventsOf returns the events of cpu, and the time from which they are complete.
func (t *Timeline) eventsOf(cpu int) (events []trace.Event, since int64) {
	if cpu < 0 || cpu >= len(t.cpus) {
		return nil, never
	}
	return t.cpus[cpu].events, t.cpus[cpu].since
}
