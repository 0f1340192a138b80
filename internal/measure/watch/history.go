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
	cpu     int32
	state   trace.State // unless it is running
	running bool
	remote  bool // the events of its CPU do not show it, as when another CPU made it
}

// A history is a ring of a thread's latest changes. It grows so as to keep those from keepFrom on.
type history struct {
	changes      []change // a power of two of them
	oldest, next int64    // they are numbered from the thread's first
	keepFrom     int64
}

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

// last returns where the thread is. Its CPU is negative if that is unknown.
func (h *history) last() change {
	if h.next == h.oldest {
		return change{cpu: -1}
	}
	return *h.at(h.next - 1)
}

// firstAfter returns the number of the first change that is later than at.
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
		if int(c.cpu) == segment.CPU && !c.remote { // the events of that CPU show it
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
