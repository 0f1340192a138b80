package cause

import (
	"math"
	"sort"

	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// A Segment is a time range within a spike for which the events of a single CPU tell what happened to the thread. A new segment
// begins when the thread migrates, or when another CPU changes its state, as by waking it. The spike of a thread that can migrate is
// replayed one segment at a time, and each segment yields one or more parts.
type Segment struct {
	From, To int64       // ns on the monotonic clock
	CPU      int         // the CPU whose events to replay, normally the CPU whose run queue the thread is on; negative if unknown
	State    trace.State // the thread's state at From; ignored while the thread is running
	Remote   bool        // another CPU put the thread in this CPU's run queue at From
}

// SegmentParts resets r, and returns the parts of one segment of the spike s. They are valid until the next call. events are the
// events of segment.CPU. They are complete from the time since on, and may extend far beyond the segment.
func (r *Replay) SegmentParts(thread ThreadInfo, s *Spike, segment Segment, events []trace.Event, since int64) []Part {
	r.Reset(thread, trimEarlyEvents(events, segment.From), since)
	if r.next(isSwitch) == nil {
		r.current.TID = trace.UnknownTID
	}
	r.spike = s
	r.divide(segment.From, segment.From) // applies the earlier events, and adds no part
	r.state = segment.State
	r.switchedOutAt = math.MinInt64 + 1 // the time is unknown, but math.MinInt64 would mean that the state is unknown too
	if segment.Remote {
		r.wake(true)
	}
	r.divide(segment.From, segment.To)
	r.relabelStalls()
	return r.parts
}

// trimEarlyEvents returns events without the early ones that are not needed to reconstruct the state of the CPU at the time at.
func trimEarlyEvents(events []trace.Event, at int64) []trace.Event {
	const switches = 2 // the last two switches show which task has the CPU, and which task the scheduler chose it over
	first := sort.Search(len(events), func(i int) bool { return events[i].Time > at })
	for seen := 0; first > 0 && seen < switches; {
		first--
		if isSwitch(&events[first]) {
			seen++
		}
	}
	return events[first:]
}

// JoinParts appends segmentParts, the parts of one segment, to parts, the parts of the earlier segments, and returns the result. It
// merges parts that match.
func JoinParts(parts, segmentParts []Part) []Part {
	for _, p := range segmentParts {
		parts = appendPart(parts, p)
	}
	return parts
}

// UntracedPart returns the single part, of unknown cause, for a segment that the trace does not cover.
func UntracedPart(segment Segment) Part {
	return Part{Kind: result.PartUnknown, Length: segment.To - segment.From, cause: result.CauseUnknown}
}
