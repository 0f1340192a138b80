// Package scene turns the kernel's trace around a spike into what a trace viewer shows: a track of slices for each CPU.
// Times are nanoseconds.
package scene

import (
	"cmp"
	"slices"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// maxStacks bounds the stacks on one track.
const maxStacks = 4

// These name the interrupt handlers that have no name in the kernel's trace.
const (
	NameNMI   = "NMI"
	NameTimer = "local timer"
)

// A Scene is what the measured CPUs did around one spike.
type Scene struct {
	Tracks []result.Track // the track of the spike's own CPU comes first
}

// Clone returns a deep copy of the scene's tracks.
func (s *Scene) Clone() []result.Track {
	tracks := slices.Clone(s.Tracks)
	for i := range tracks {
		t := &tracks[i]
		t.Slices = slices.Clone(t.Slices)
		for j := range t.Slices {
			t.Slices[j].Stack = slices.Clone(t.Slices[j].Stack)
		}
	}
	return tracks
}

// A slice is one bar in a trace viewer: a time span on one CPU in which a task or a handler ran, or which the trace does not cover.
type slice struct {
	Kind     trace.Kind // the kind of event that began the slice; 0 if the trace does not cover the slice
	Name     string
	PID      int32
	From, To int64
	stack    []uint64 // the kernel stack that an interrupt interrupted, innermost first; nil if there is none
}

// A Frame says which part of a trace to show.
type Frame struct {
	trace.Span
	Due       int64 // the spike's deadline; the times of the result's slices are relative to it
	MaxSlices int   // the maximum number of slices on a track; the longest are kept
	// Functions resolves a stack to function names, for slices that begin at or after Due. If Functions is nil, no stack is kept.
	Functions func(stack []uint64) []string
}

// NewTrack returns the track of cpu: its events, converted to the slices that lie within f. The events are complete from the time
// since on.
func NewTrack(cpu int, events []trace.Event, since int64, f Frame) result.Track {
	b := builder{frame: f, since: max(since, f.From)}
	b.begin(events)
	for i := range events {
		b.apply(&events[i])
	}
	b.closeFrom(0, f.To)

	kept := b.done
	if len(kept) > f.MaxSlices {
		slices.SortStableFunc(kept, func(a, b slice) int { return cmp.Compare(b.To-b.From, a.To-a.From) })
		kept = kept[:f.MaxSlices]
	}
	slices.SortStableFunc(kept, func(a, b slice) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(b.To, a.To), cmp.Compare(a.Kind, b.Kind))
	})
	return result.Track{CPU: cpu, Slices: f.describe(kept), Omitted: len(b.done) - len(kept)}
}

// describe converts kept to the slices of a result, and resolves the function names of the first few stacks.
func (f *Frame) describe(kept []slice) []result.Slice {
	all := make([]result.Slice, len(kept))
	stacks := 0
	for i, s := range kept {
		all[i] = result.Slice{PID: int(s.PID), At: result.Nanos(s.From - f.Due), Length: result.Nanos(s.To - s.From)}
		all[i].Kind, all[i].Name = Describe(s.Kind, s.Name)
		if f.Functions != nil && s.stack != nil && s.From >= f.Due && stacks < maxStacks {
			all[i].Stack = f.Functions(s.stack)
		}
		if all[i].Stack != nil {
			stacks++
		}
	}
	return all
}

// Describe returns the kind and the name of the slice that begins with an event of the given kind and name.
func Describe(event trace.Kind, name string) (result.PartKind, string) {
	switch event {
	case trace.Switch:
		return result.PartTask, name
	case trace.TimerEnter:
		return result.PartIRQ, NameTimer
	case trace.IRQEnter:
		return result.PartIRQ, name
	case trace.SoftirqEnter:
		return result.PartSoftirq, name
	case trace.NMI:
		return result.PartNMI, NameNMI
	}
	return result.PartUnknown, ""
}
