package cause

import (
	"math"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// A Segment is a stretch of a spike in which its thread belonged to one CPU, and no other CPU changed its state.
// The spike of a thread that can move is replayed segment by segment.
type Segment struct {
	From, To int64
	CPU      int         // negative if it is not known where the thread was
	State    trace.State // as the segment begins, unless it is running
	Remote   bool        // another CPU has just put the thread in this CPU's run queue
}

// SegmentParts divides one segment of a spike. The events are those of the segment's CPU, complete
// from since on, and may reach far beyond the segment.
// The parts are valid until the next call.
func (r *Replay) SegmentParts(thread ThreadInfo, s *Spike, segment Segment, events []trace.Event, since int64) []Part {
	r.Reset(thread, trimEarlyEvents(events, segment.From), since)
	if r.next(isSwitch) == nil {
		r.current.TID = trace.UnknownTID
	}
	r.spike = s
	r.divide(segment.From, segment.From)
	r.state = segment.State
	r.leftAt = math.MinInt64 + 1 // the state is known, though not since when
	if segment.Remote {
		r.wake(true)
	}
	r.divide(segment.From, segment.To)
	r.relabelStalls()
	return r.parts
}

// trimEarlyEvents leaves out the events that are too early to tell the state of the CPU at the time at.
func trimEarlyEvents(events []trace.Event, at int64) []trace.Event {
	const switches = 2 // they show who has the CPU, and which task the scheduler chose it over
	first := sort.Search(len(events), func(i int) bool { return events[i].Time > at })
	for seen := 0; first > 0 && seen < switches; {
		first--
		if isSwitch(&events[first]) {
			seen++
		}
	}
	return events[first:]
}

// JoinParts appends ofSegment, the parts of one segment, to parts, the parts of the earlier segments.
func JoinParts(parts, ofSegment []Part) []Part {
	for _, p := range ofSegment {
		parts = appendPart(parts, p)
	}
	return parts
}

// UntracedPart returns the part for a segment of which nothing is known.
func UntracedPart(segment Segment) Part {
	return Part{Kind: result.PartUnknown, Length: segment.To - segment.From, cause: result.CauseUnknown}
}
