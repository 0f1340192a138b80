package cause

import (
	"cmp"
	"slices"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
)

// A Timeline holds the trace events of all CPUs during one long cycle of a watched thread, indexed by task, so that it can tell what
// any task did in that time. To fill it, call Reset, then Add for each CPU, then Index. The zero value is ready for Reset.
type Timeline struct {
	cpus        []cpuEvents       // indexed by CPU number
	transitions []transition      // sorted by task, then by time
	ticks       []*trace.Event    // the Tick events of all CPUs, sorted by time
	boosts      []transition      // the Boost events of all CPUs, for indexHandovers
	lent        map[loanPair]bool // which tasks lent their priority to which
	since       int64             // the time from which the events of every CPU are complete
}

// A loanPair holds the TIDs of a task that waited for a lock with priority inheritance, and of the lock's holder.
type loanPair struct{ lender, holder int32 }

type cpuEvents struct {
	events []trace.Event
	since  int64 // the time from which events is complete; never if the CPU was not added
}

// A transition is an event that changes the state of one task: the task got a CPU, left a CPU, was woken, or was handed a lock with
// priority inheritance.
type transition struct {
	*trace.Event
	tid int32 // the task whose state changed
	cpu int   // the CPU that recorded the event

	// These are for a wake-up.
	timer     bool   // a timer's callback woke the task
	interrupt string // the interrupt handler or softirq that was running; "" if none

	lentAt int64 // for the handover of a lock: when the task began to wait, and so lent its priority to the lock's holder
}

// isSwitchOut reports whether the task left its CPU in t.
func (t *transition) isSwitchOut() bool { return t.Kind == trace.Switch && t.Current.TID == t.tid }

// A taskSegment is a [Segment] of any task's time. The task either waited throughout, or was running or runnable on one CPU.
type taskSegment struct {
	Segment
	isWait    bool
	switchOut *transition // the switch with which the wait began; nil if it is not in the timeline
	wakeUp    *transition // the wake-up or lock handover that ended the wait; nil if it is not in the timeline
}

// Reset empties the timeline, and keeps its memory.
func (t *Timeline) Reset() {
	for i := range t.cpus {
		t.cpus[i] = cpuEvents{events: t.cpus[i].events[:0], since: never}
	}
}

// Add copies the events of cpu into t. They are complete from the time since on. Call Index after the last Add.
func (t *Timeline) Add(cpu int, events []trace.Event, since int64) {
	for len(t.cpus) <= cpu {
		t.cpus = append(t.cpus, cpuEvents{since: never})
	}
	c := &t.cpus[cpu]
	c.events = append(c.events, events...)
	c.since = since
	for i := range c.events {
		c.events[i].Stack = nil // the trace's reader will reuse that memory
	}
}

// Index finds the transitions and ticks in the added events, and sorts them for look-up.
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

// indexCPU appends the transitions, ticks and boosts among the events of cpu to t.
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
		case e.Kind == trace.Exit && e.EntryKind == trace.SoftirqEnter:
			softirq = ""
		case e.Kind == trace.Exit:
			handler = ""
		}
		inTimer = e.Timer == trace.TimerBegins || (inTimer && e.Timer != trace.TimerEnds)
	}
}

// indexHandovers adds a transition for each handover of a lock with priority inheritance. A handover shows as two Boost events: a
// waiter lends its priority to the holder, and later the holder drops that priority as it unlocks. The transition belongs to the
// waiter, and has the time of the unlock.
func (t *Timeline) indexHandovers() {
	slices.SortFunc(t.boosts, func(a, b transition) int { return cmp.Compare(a.Time, b.Time) })
	loans := map[int32]*trace.Event{} // for each holder's TID, the last event in which a waiter lent it priority
	t.lent = map[loanPair]bool{}
	for _, boost := range t.boosts {
		holder := boost.Next.TID
		loan := loans[holder]
		if boost.Current.TID != holder {
			loans[holder] = boost.Event
			t.lent[loanPair{lender: boost.Current.TID, holder: holder}] = true
		} else if loan != nil && loan.Current.TID > 0 {
			boost.tid = loan.Current.TID
			boost.lentAt = loan.Time
			t.transitions = append(t.transitions, boost)
			delete(loans, holder)
		}
	}
}

// transitionsOf returns the transitions of the task tid at or after the time from, oldest first.
func (t *Timeline) transitionsOf(tid int32, from int64) []transition {
	all := t.transitions
	all = all[sort.Search(len(all), func(i int) bool { return all[i].tid > tid || (all[i].tid == tid && all[i].Time >= from) }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].tid > tid })]
}

// transitionsBetween returns the transitions of the task tid at or after the time from and before the time to, oldest first.
func (t *Timeline) transitionsBetween(tid int32, from, to int64) []transition {
	all := t.transitionsOf(tid, from)
	return all[:sort.Search(len(all), func(i int) bool { return all[i].Time >= to })]
}

// lastWake returns the last wake-up of the task tid between the times from and to, or nil.
func (t *Timeline) lastWake(tid int32, from, to int64) *transition {
	all := t.transitionsBetween(tid, from, to)
	for i := range slices.Backward(all) {
		if all[i].Kind == trace.Wake {
			return &all[i]
		}
	}
	return nil
}

// segmentsOf divides the time between from and to into the segments of the task tid, oldest first. Each transition ends a segment,
// and shows what the task did in it. Where no later transition shows the task's CPU, it is taken to be lastCPU.
func (t *Timeline) segmentsOf(tid int32, from, to int64, lastCPU int) (all []taskSegment) {
	transitions := t.transitionsOf(tid, from)
	start := from
	var switchOut *transition
	onCPU := false // true only once a transition or a spin has shown that the task is running
	for i := 0; i < len(transitions) && from < to; i++ {
		next := &transitions[i]
		s := taskSegment{Segment: Segment{From: from, To: min(next.Time, to), CPU: next.cpu}}
		if next.Kind != trace.Switch {
			// A task can be woken while it is still on its CPU, before it has gone to sleep.
			stillRuns := onCPU || (i+1 < len(transitions) && transitions[i+1].isSwitchOut())
			earliest := from
			if next.Kind == trace.Boost { // other tasks may have preempted the spin
				earliest = max(start, next.lentAt)
			}
			spinFrom := t.spinStart(tid, earliest, s.To)
			if spinFrom < s.To { // spinning for a lock counts as a wait, though the task keeps its CPU
				onCPU = true
				all = append(all, taskSegment{Segment: Segment{From: from, To: s.To, CPU: lastCPU}})
				all = cutAt(all, spinFrom)
				s.From = spinFrom
			} else if stillRuns || next.Kind == trace.Boost || (switchOut != nil && switchOut.State == trace.Runnable) {
				continue
			}
			s.isWait = true
			s.switchOut = switchOut
			s.wakeUp = next
		} else if switchOut != nil && switchOut.State == trace.Stopped {
			s.State = trace.Stopped
		}
		if s.To > s.From {
			all = append(all, s)
		}
		from = s.To
		switchOut = nil
		if next.Kind == trace.Switch {
			onCPU = !next.isSwitchOut()
		}
		if next.isSwitchOut() {
			switchOut = next
		}
	}
	if from < to {
		isWait := switchOut != nil && switchOut.State != trace.Runnable
		all = append(all, taskSegment{Segment: Segment{From: from, To: to, CPU: lastCPU}, isWait: isWait, switchOut: switchOut})
	}
	return all
}

// cutAt truncates segments, which are in order of time, so that they end at the time at, and returns the result.
func cutAt(segments []taskSegment, at int64) []taskSegment {
	kept := sort.Search(len(segments), func(i int) bool { return segments[i].From >= at })
	if kept > 0 {
		segments[kept-1].To = at
	}
	return segments[:kept]
}

// spinStart estimates from the samples when the task tid began the spin for a lock that lasted until the time to. The result is no
// earlier than from. It is to if the task was not spinning.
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

// completeTask returns task as its first switch off a CPU after the time from describes it, which adds its PID, and reports whether
// it is a kernel thread. Without such a switch, it returns task unchanged and false.
func (t *Timeline) completeTask(task trace.Task, from int64) (described trace.Task, inKernel bool) {
	for _, next := range t.transitionsOf(task.TID, from) {
		if next.isSwitchOut() {
			return next.Current, next.Site.IP == 0 && next.State != trace.Dead
		}
	}
	return task, false
}

// samples returns each [Sample] of the task tid between the times from and to, oldest first.
func (t *Timeline) samples(tid int32, from, to int64) (samples []Sample) {
	first := sort.Search(len(t.ticks), func(i int) bool { return t.ticks[i].Time >= from })
	for _, e := range t.ticks[first:] {
		if e.Time > to {
			break
		}
		if e.Next.TID == tid {
			samples = append(samples, Sample{PID: e.Next.PID, IP: e.Site.IP, SyscallArg: e.SyscallArg, Time: e.Time, Activity: e.Activity})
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
