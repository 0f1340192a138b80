package scene

import (
	"math"
	"slices"

	"github.com/takt/takt/internal/measure/trace"
)

// A builder turns one CPU's events into [slice] values, by pairing each event that begins a slice with the event that ends it.
type builder struct {
	frame  Frame
	since  int64   // the earliest time that both the frame and the trace cover
	newest int64   // the time of the last event applied
	open   []slice // the slices that have begun and not ended, outermost first
	done   []slice // the slices that have ended, clipped to the frame
}

// begin adds a slice for the time that the trace does not cover, and opens one for the task that had the CPU at the first event.
func (b *builder) begin(events []trace.Event) {
	if len(events) == 0 || events[0].Current.TID == trace.UnknownTID { // the trace does not say which task had the CPU
		b.open = append(b.open, slice{From: math.MinInt64})
	} else {
		b.beginTask(events[0].Current, math.MinInt64)
	}
	if b.since > b.frame.From {
		b.done = append(b.done, slice{From: b.frame.From, To: min(b.since, b.frame.To)})
	}
}

func (b *builder) beginTask(task trace.Task, at int64) {
	if !task.Idle() {
		b.open = append(b.open, slice{Kind: trace.Switch, Name: task.Name, PID: task.PID, From: at})
	}
}

func (b *builder) apply(e *trace.Event) {
	switch e.Kind {
	case trace.Switch:
		b.closeFrom(0, e.Time)
		b.beginTask(e.Next, e.Time)
	case trace.Rename:
		if e.Name != "" {
			b.closeFrom(0, e.Time)
			b.beginTask(trace.Task{TID: e.Current.TID, PID: e.Current.PID, Name: e.Name}, e.Time)
		}
	case trace.TimerEnter, trace.IRQEnter, trace.SoftirqEnter:
		b.open = append(b.open, slice{Kind: e.Kind, Name: e.Name, From: e.Time, stack: e.Stack})
		if e.NoExit {
			b.closeFrom(len(b.open)-1, e.Time)
		}
	case trace.Exit:
		for i, s := range slices.Backward(b.open) {
			if s.Kind == e.EntryKind {
				b.closeFrom(i, e.Time)
				break
			}
		}
	case trace.NMI:
		b.add(slice{Kind: trace.NMI, From: max(e.Time-e.Length, b.newest), To: e.Time})
	}
	b.newest = e.Time
}

// closeFrom ends the slice b.open[i], and all slices nested in it, at the time at.
func (b *builder) closeFrom(i int, at int64) {
	for _, s := range b.open[i:] {
		s.To = at
		b.add(s)
	}
	b.open = b.open[:i]
}

// add clips s to the time from b.since to the end of the frame, and keeps it if anything remains.
func (b *builder) add(s slice) {
	if s.To > b.since && s.From < b.frame.To {
		s.From = max(s.From, b.since)
		s.To = min(s.To, b.frame.To)
		b.done = append(b.done, s)
	}
}
