package watch

import (
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
)

// trailLength is how many of its moves a thread keeps. A cycle has three or four.
const trailLength = 64

// A move is a change of a thread's CPU or state.
type move struct {
	at      int64
	cpu     int
	state   trace.State // unless it is running
	running bool
	remote  bool // another CPU made it
}

// A trail holds a thread's latest moves.
type trail struct {
	moves [trailLength]move
	count int64
}

func (t *trail) at(i int64) *move { return &t.moves[i%trailLength] }

func (t *trail) add(m move) {
	*t.at(t.count) = m
	t.count++
}

// last returns where the thread is. Its CPU is negative if that is unknown.
func (t *trail) last() move {
	if t.count == 0 {
		return move{cpu: -1}
	}
	return *t.at(t.count - 1)
}

// legs appends the legs that cover a stretch of time.
func (t *trail) legs(legs []cause.Segment, from, to int64) []cause.Segment {
	oldest := max(t.count-trailLength, 0)
	next := t.count // the first move after from
	for next > oldest && t.at(next-1).at > from {
		next--
	}
	leg := cause.Segment{From: from, CPU: -1}
	if next > oldest {
		leg.CPU = t.at(next - 1).cpu
		leg.State = t.at(next - 1).state
	}
	for ; next < t.count && t.at(next).at < to; next++ {
		m := t.at(next)
		if m.cpu == leg.CPU && !m.remote { // the events of that CPU show it
			continue
		}
		if m.at > leg.From {
			leg.To = m.at
			legs = append(legs, leg)
		}
		leg = cause.Segment{From: max(m.at, leg.From), CPU: m.cpu, State: m.state, Remote: m.remote && m.state == trace.Runnable}
	}
	leg.To = to
	return append(legs, leg)
}
