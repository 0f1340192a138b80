package cause

import (
	"math"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// A Leg is a stretch of a spike in which its thread belonged to one CPU, and no other CPU changed its state.
// The spike of a thread that can move is replayed leg by leg.
type Leg struct {
	From, To int64
	CPU      int         // negative if it is not known where the thread was
	State    trace.State // as the leg begins, unless it is running
	Remote   bool        // another CPU has just put it in this one's queue
}

// LegParts divides one leg of a spike. The events are those of the leg's CPU, whole from since on, and may reach far beyond the leg.
// The parts are valid until the next call.
func (r *Replay) LegParts(thread Thread, s *Spike, leg Leg, events []trace.Event, since int64) []Part {
	r.Reset(thread, leadTo(events, leg.From), since)
	if r.next(isSwitch) == nil {
		r.current.TID = trace.UnknownTID
	}
	r.spike = s
	r.divide(leg.From, leg.From)
	r.state = leg.State
	r.leftAt = math.MinInt64 + 1 // the state is known, though not since when
	if leg.Remote {
		r.wake(true)
	}
	r.divide(leg.From, leg.To)
	r.nameStalls()
	return r.parts
}

// leadTo leaves out the events that are too early to tell the state of the CPU at an instant.
func leadTo(events []trace.Event, at int64) []trace.Event {
	const switches = 2 // they show who has the CPU, and whom the scheduler chose that over
	first := sort.Search(len(events), func(i int) bool { return events[i].Time > at })
	for seen := 0; first > 0 && seen < switches; {
		first--
		if isSwitch(&events[first]) {
			seen++
		}
	}
	return events[first:]
}

// JoinParts adds the parts of a leg to those of the legs before it.
func JoinParts(parts, ofLeg []Part) []Part {
	for _, p := range ofLeg {
		parts = appendPart(parts, p)
	}
	return parts
}

// Unrecorded returns the part for a leg of which nothing is known.
func Unrecorded(leg Leg) Part {
	return Part{Kind: result.PartUnknown, Length: leg.To - leg.From, cause: result.CauseUnknown}
}
