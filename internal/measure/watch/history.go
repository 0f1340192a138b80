package watch

import (
	"sort"

	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
)

// A history holds from minHistory to maxHistory changes. A cycle without other waits has three or four.
const (
	minHistory = 16
	maxHistory = 4096
)

// A change records that a thread's CPU or state changed.
type change struct {
	at      int64
	cpu     int32       // the CPU that the thread belongs to from then on; negative if unknown
	state   trace.State // the thread's new state; meaningless if running is set
	running bool
	remote  bool // the trace of cpu does not show the change, for example because another CPU made it
}

// A history is a ring buffer of a thread's latest changes. It tells which CPUs' traces explain a spike of the thread. The buffer
// grows, up to maxHistory, to keep the changes from the time keepFrom on.
type history struct {
	changes      []change // the length is a power of two, or 0
	oldest, next int64    // the sequence numbers of the oldest change held, and of the next to be added
	keepFrom     int64
}

// at returns the change with the sequence number i.
func (h *history) at(i int64) *change { return &h.changes[i&int64(len(h.changes)-1)] }

func (h *history) add(c change) {
	if h.next-h.oldest == int64(len(h.changes)) {
		h.makeRoom()
	}
	*h.at(h.next) = c
	h.next++
}

func (h *history) makeRoom() {
	if len(h.changes) >= maxHistory || (len(h.changes) > 0 && h.at(h.oldest+1).at <= h.keepFrom) {
		h.oldest++
		return
	}
	old := *h
	h.changes = make([]change, max(2*len(h.changes), minHistory))
	for i := h.oldest; i < h.next; i++ {
		*h.at(i) = *old.at(i)
	}
}

// last returns the thread's latest change. If there is none, the CPU of the result is negative.
func (h *history) last() change {
	if h.next == h.oldest {
		return change{cpu: -1}
	}
	return *h.at(h.next - 1)
}

// firstAfter returns the sequence number of the first change after the time at, or h.next if there is none.
func (h *history) firstAfter(at int64) int64 {
	return h.oldest + int64(sort.Search(int(h.next-h.oldest), func(i int) bool { return h.at(h.oldest+int64(i)).at > at }))
}

// appendSegments appends to segments the thread's CPUs and states between the times from and to.
func (h *history) appendSegments(segments []cause.Segment, from, to int64) []cause.Segment {
	next := h.firstAfter(from)
	segment := cause.Segment{From: from, CPU: -1}
	if next > h.oldest {
		segment.CPU = int(h.at(next - 1).cpu)
		segment.State = h.at(next - 1).state
	}
	for ; next < h.next && h.at(next).at < to; next++ {
		c := h.at(next)
		if int(c.cpu) == segment.CPU && !c.remote { // that CPU's own trace shows the change
			continue
		}
		if c.at > segment.From {
			segment.To = c.at
			segments = append(segments, segment)
		}
		segment = cause.Segment{From: max(c.at, segment.From), CPU: int(c.cpu), State: c.state, Remote: c.remote && c.state == trace.Runnable}
	}
	segment.To = to
	return append(segments, segment)
}
