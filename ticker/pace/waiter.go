package pace

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// longTurn is a turn for which it pays to look through a whole line.
const longTurn = int64(10 * time.Millisecond)

// A waiter is a call that could not go at once. It goes when it is first, and due, at all of its pacers.
//
// It stands in the line of the pacer that holds it back. Meanwhile it keeps its place at those with longer
// turns that it has waited for already, or two busy pacers might never be due together. A pacer with shorter
// turns, such as a common one, serves others. Every line is in the order of the calls, so the earliest
// waiter is first wherever it stands, and no two can wait for each other.
type waiter struct {
	number  int64 // its rank in every line; it rises with each call
	request request
	group   group
	places  []place // one for each of the group
	moving  bool    // it is counted in its pacers' streams
	reused  bool    // it goes back to spareWaiters
	sleeper
}

var (
	waiterCount  atomic.Int64
	spareWaiters = sync.Pool{New: func() any { return &waiter{sleeper: newSleeper()} }}
)

// newWaiter returns a waiter for the locked group g.
//
// A channel or timer must not cross the edge of a testing/synctest bubble. So only those of real
// time are reused, and a caller in a bubble polls a pacer of real time, which others may share.
func newWaiter(g group, r request) *waiter {
	inBubble := wait.InBubble()
	var w *waiter
	if inBubble || slices.ContainsFunc(g, func(p *Pacer) bool { return !p.kernel }) {
		w = &waiter{sleeper: newSleeper()}
	} else {
		w, _ = spareWaiters.Get().(*waiter)
		w.reused = true
	}
	w.number = waiterCount.Add(1)
	if r.continued {
		w.number += math.MinInt64
	}
	w.request = r
	w.group = append(w.group[:0], g...)
	w.places = w.places[:0]
	for _, p := range g {
		w.places = append(w.places, place{waiter: w, pacer: p, polled: inBubble && p.kernel})
	}
	return w
}

func (w *waiter) release() {
	if w.reused {
		clear(w.group)
		clear(w.places)
		spareWaiters.Put(w)
	}
}

// wait blocks until the turn comes or ctx ends. The group is locked, and wait unlocks it.
func (w *waiter) wait(ctx context.Context) (turn, error) {
	defer w.group.unlock()
	obstacle := w.look()
	began := w.places[0].now
	for obstacle != nil {
		w.standAt(obstacle)
		plan := obstacle.planSleep()
		w.group.unlock()
		w.sleep(ctx, plan)
		err := ctx.Err()
		w.group.lock()
		if err != nil {
			w.leave(false)
			return turn{}, err
		}
		obstacle = w.look()
	}
	return w.take(began), nil
}

// look returns the place that holds the waiter back, or nil. Of several, it is the one with the longest turns.
func (w *waiter) look() (obstacle *place) {
	w.request.recut(w.group)
	for i := range w.places {
		at := &w.places[i]
		p := at.pacer
		at.now = p.now()
		if at.excused && p.line == nil {
			p.ledger.comeBack(at.now, 2*int64(w.request.round)) // another pacer's line takes about a round
		} else {
			p.arrive(at.now, w.request)
		}
		mayGo := !p.paused && at.isFirst() && p.ledger.isDue(at.now, w.request.n)
		if !mayGo && (obstacle == nil || at.turnLength() > obstacle.turnLength()) {
			obstacle = at
		}
	}
	w.request.transfer = 0 // it has been accounted for
	return obstacle
}

// turnLength returns for about how long the pacer keeps the first in its line waiting.
func (at *place) turnLength() int64 {
	l := &at.pacer.ledger
	if at.pacer.paused {
		return grid.Never
	}
	n := at.waiter.request.n
	if !at.isFirst() {
		n = max(n, at.pacer.line.places[0].counted)
	}
	savingUp := int64(l.rate.Offset(min(n, l.burst)))
	return max(l.turn, savingUp)
}

// standAt joins the obstacle's line, and leaves those of pacers with shorter turns.
func (w *waiter) standAt(obstacle *place) {
	obstacle.join()
	for i := range w.places {
		at := &w.places[i]
		if at != obstacle && at.inLine && at.turnLength() < obstacle.turnLength() {
			at.leave(false)
		}
	}
	if obstacle.isFirst() && obstacle.turnLength() > longTurn {
		obstacle.pacer.line.wakeKeepers() // the turns may have been shorter when they chose which places to keep
	}
	w.countAsMoving(w.request.isPiece() && obstacle.turnLength() <= 2*int64(w.request.round))
	for i := range w.places {
		at := &w.places[i]
		// A faster pacer is not owed the wait: the stream could not have used its rate anyway.
		at.excused = w.moving && at.pacer.ledger.timePerCount() >= obstacle.pacer.ledger.timePerCount()
	}
}

// countAsMoving says whether the waiter is a stream that moves in every round.
// Then it has a share of all its pacers. One that is paused or crawls takes none of the others'.
func (w *waiter) countAsMoving(moving bool) {
	if moving == w.moving {
		return
	}
	w.moving = moving
	for _, p := range w.group {
		if moving {
			p.streams++
		} else {
			p.streams--
		}
	}
}

func (w *waiter) leave(counted bool) {
	w.countAsMoving(false)
	for i := range w.places {
		w.places[i].leave(counted)
	}
}

// take counts the request everywhere. The waiter has waited since began.
func (w *waiter) take(began int64) turn {
	t := turn{n: w.request.n}
	for i := range w.places {
		at := &w.places[i]
		p := at.pacer
		due := int64(grid.Never)
		if p.ledger.burst > 0 {
			due = max(p.ledger.due(0, t.n), began)
		}
		t.due = rt.Time(min(p.take(at.now, w.request), due))
	}
	w.leave(true)
	return t
}
