package pace

import (
	"container/heap"
	"sync"

	"github.com/takt/takt/internal/grid"
)

// A line holds those who wait at one pacer, as a heap with the earliest caller first.
// The pacer's mutex guards it. A nil line is empty.
type line struct {
	places []*place
	total  int64 // of their counts, and those of the reservations

	newest       int64         // the highest number of a waiter who has joined
	reservations []reservation // in order
}

// spareLines keeps idle pacers from holding one each.
var spareLines = sync.Pool{New: func() any { return new(line) }}

// Len, Less, Swap, Push and Pop are for package heap.

func (l *line) Len() int { return len(l.places) }

func (l *line) Less(i, j int) bool { return l.places[i].waiter.number < l.places[j].waiter.number }

func (l *line) Swap(i, j int) {
	l.places[i], l.places[j] = l.places[j], l.places[i]
	l.places[i].index = i
	l.places[j].index = j
}

func (l *line) Push(x any) {
	at, _ := x.(*place)
	at.index = len(l.places)
	l.places = append(l.places, at)
}

func (l *line) Pop() any {
	last := len(l.places) - 1
	l.places[last] = nil
	l.places = l.places[:last]
	return nil
}

// length returns how many wait.
func (l *line) length() int {
	if l == nil {
		return 0
	}
	return len(l.places)
}

// queued returns how much they wait for.
func (l *line) queued() int64 {
	switch {
	case l == nil:
		return 0
	case l.total < 0: // it has overflowed
		return grid.Never
	}
	return l.total
}

func (l *line) wakeFirst() {
	if l != nil {
		l.places[0].wake()
	}
}

func (l *line) wakeAll() {
	for i := range l.length() {
		l.places[i].wake()
	}
}

// wakeKeepers wakes those behind the first who stand in another line too.
// A waiter joins and leaves with all its pacers locked, so one lock is enough to see where it stands.
func (l *line) wakeKeepers() {
	for _, at := range l.places[1:] {
		for i := range at.waiter.places {
			other := &at.waiter.places[i]
			if other != at && other.inLine {
				at.wake()
			}
		}
	}
}

// A place is one waiter's standing at one pacer, whose mutex guards it.
type place struct {
	waiter *waiter
	pacer  *Pacer
	polled bool // the waiter cannot be woken from here: see newWaiter

	now     int64 // the pacer's time, at the waiter's latest look
	excused bool  // its wait at another pacer is made up here
	inLine  bool
	index   int   // in the line
	counted int64 // in the line's total
}

func (at *place) wake() {
	if !at.polled {
		at.waiter.wake()
	}
}

// isFirst reports whether nobody in the line came before the waiter, who need not be in it.
func (at *place) isFirst() bool {
	l := at.pacer.line
	return l == nil || at.waiter.number <= l.places[0].waiter.number
}

func (at *place) join() {
	if at.inLine {
		return
	}
	p := at.pacer
	if p.line == nil {
		p.line, _ = spareLines.Get().(*line)
	}
	at.inLine = true
	at.counted = at.waiter.request.n
	p.line.total += at.counted
	p.line.newest = max(p.line.newest, at.waiter.number)
	heap.Push(p.line, at)
}

// leave takes the waiter out of the line. counted says whether its request has been counted at the pacer.
func (at *place) leave(counted bool) {
	if !at.inLine {
		return
	}
	p := at.pacer
	wasFirst := at.index == 0
	at.inLine = false
	p.line.total -= at.counted
	heap.Remove(p.line, at.index)
	if !counted && p.ledger.burst > 0 && !at.waiter.request.stream {
		p.line.forfeit(at)
	}
	p.countReservations()
	if p.line.Len() == 0 {
		p.line.newest = 0
		spareLines.Put(p.line)
		p.line = nil
	} else if wasFirst {
		p.line.wakeFirst()
	}
}
