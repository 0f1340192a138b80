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

// longTurn is the length of a turn above which it pays to scan a whole wait queue.
const longTurn = int64(10 * time.Millisecond)

// A waiter is a call that could not go at once. It goes when it is first, and due, at all of its pacers.
//
// It waits in the queue of the pacer that blocks it. Meanwhile the waiter keeps its place at any pacer that has longer
// turns and has blocked it before. Otherwise two busy pacers might never be due together. The waiter leaves the queue
// of a pacer with shorter turns, such as a global pacer, so that pacer can serve other callers. Every queue is in the
// order of the calls, so the earliest waiter is first in all of its queues, and no two waiters can deadlock.
type waiter struct {
	seq     int64 // orders every queue; it rises with each call
	request request
	pacers  pacerSet
	entries []waitEntry // one for each of pacers
	active  bool        // the waiter is counted in its pacers' activeStreams
	pooled  bool        // the waiter goes back to waiterPool
	sleeper
}

var (
	waiterSeq  atomic.Int64
	waiterPool = sync.Pool{New: func() any { return &waiter{sleeper: newSleeper()} }}
)

// newWaiter returns a waiter for r at the pacers of set, which is locked.
//
// A channel or timer must not cross the edge of a testing/synctest bubble. So only waiters on the kernel's
// clocks are pooled. For the same reason, a caller in a bubble cannot be woken by a pacer on a kernel
// clock, which callers outside may share. Such a caller sleeps in short steps instead.
func newWaiter(set pacerSet, r request) *waiter {
	inBubble := wait.InBubble()
	var w *waiter
	if inBubble || slices.ContainsFunc(set, func(p *Pacer) bool { return !p.kernelClock }) {
		w = &waiter{sleeper: newSleeper()}
	} else {
		w, _ = waiterPool.Get().(*waiter)
		w.pooled = true
	}
	w.seq = waiterSeq.Add(1)
	if r.continued {
		w.seq += math.MinInt64
	}
	w.request = r
	w.pacers = append(w.pacers[:0], set...)
	w.entries = w.entries[:0]
	for _, p := range set {
		w.entries = append(w.entries, waitEntry{waiter: w, pacer: p, noWakeup: inBubble && p.kernelClock})
	}
	return w
}

func (w *waiter) release() {
	if w.pooled {
		clear(w.pacers)
		clear(w.entries)
		waiterPool.Put(w)
	}
}

// wait blocks until w's turn comes or ctx ends. The caller has locked w.pacers, and wait unlocks them.
func (w *waiter) wait(ctx context.Context) (turn, error) {
	defer w.pacers.unlock()
	blocker := w.findBlocker()
	began := w.entries[0].now
	for blocker != nil {
		w.queueAt(blocker)
		plan := blocker.planSleep()
		w.pacers.unlock()
		w.sleep(ctx, plan)
		err := ctx.Err()
		w.pacers.lock()
		if err != nil {
			w.leave(false)
			return turn{}, err
		}
		blocker = w.findBlocker()
	}
	return w.take(began), nil
}

// findBlocker returns the entry of the pacer that blocks w, or nil if w may go. If several pacers
// block w, it chooses the pacer with the longest turns.
func (w *waiter) findBlocker() (blocker *waitEntry) {
	w.request.shrinkPiece(w.pacers)
	for i := range w.entries {
		e := &w.entries[i]
		p := e.pacer
		e.now = p.now()
		if e.makeUpWait && p.waiters == nil {
			p.bucket.arriveAfterWait(e.now, 2*int64(w.request.interval)) // another pacer's queue takes about one interval
		} else {
			p.arrive(e.now, w.request)
		}
		mayGo := !p.paused && e.isFirst() && p.bucket.isDue(e.now, w.request.n)
		if !mayGo && (blocker == nil || e.turnLength() > blocker.turnLength()) {
			blocker = e
		}
	}
	w.request.transfer = 0 // it has been accounted for
	return blocker
}

// turnLength returns about how long e's pacer keeps the first waiter in its queue waiting.
func (e *waitEntry) turnLength() int64 {
	b := &e.pacer.bucket
	if e.pacer.paused {
		return grid.Never
	}
	n := e.waiter.request.n
	if !e.isFirst() {
		n = max(n, e.pacer.waiters.entries[0].n)
	}
	refillTime := int64(b.rate.Offset(min(n, b.burst)))
	return max(b.lastTurnLength, refillTime)
}

// queueAt joins blocker's queue, and leaves the queues of pacers with shorter turns.
func (w *waiter) queueAt(blocker *waitEntry) {
	blocker.join()
	for i := range w.entries {
		e := &w.entries[i]
		if e != blocker && e.queued && e.turnLength() < blocker.turnLength() {
			e.leave(false)
		}
	}
	if blocker.isFirst() && blocker.turnLength() > longTurn {
		blocker.pacer.waiters.wakeMultiQueueWaiters() // the turns may have been shorter when those waiters chose which queues to stay in
	}
	w.setActive(w.request.isPiece() && blocker.turnLength() <= 2*int64(w.request.interval))
	for i := range w.entries {
		e := &w.entries[i]
		// A faster pacer does not make up the wait: the stream could not have used that pacer's rate anyway.
		e.makeUpWait = w.active && e.pacer.bucket.timePerCount() >= blocker.pacer.bucket.timePerCount()
	}
}

// setActive records whether w is an active stream: a stream that moves a piece in every interval. An active stream has a
// share of each of its pacers. A stream that is paused or very slow does not reduce the others' shares.
func (w *waiter) setActive(active bool) {
	if active == w.active {
		return
	}
	w.active = active
	for _, p := range w.pacers {
		if active {
			p.activeStreams++
		} else {
			p.activeStreams--
		}
	}
}

func (w *waiter) leave(counted bool) {
	w.setActive(false)
	for i := range w.entries {
		w.entries[i].leave(counted)
	}
}

// take counts w's request at all its pacers, and leaves their queues. began is when w started to wait.
func (w *waiter) take(began int64) turn {
	t := turn{n: w.request.n}
	for i := range w.entries {
		e := &w.entries[i]
		p := e.pacer
		due := int64(grid.Never)
		if p.bucket.burst > 0 {
			due = max(p.bucket.due(0, t.n), began)
		}
		t.due = rt.Time(min(p.take(e.now, w.request), due))
	}
	w.leave(true)
	return t
}
