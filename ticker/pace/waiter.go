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

// longTurn is the turn length, in nanoseconds, above which queueAt spends the time to scan a whole wait queue.
const longTurn = int64(10 * time.Millisecond)

// A waiter is a call that could not go at once. It goes when, at each of its pacers, it is due and no earlier call is queued.
//
// A waiter joins the queue of the pacer that blocks it. With several pacers, it may be in several queues. It chooses
// them by each pacer's turnLength, which is about how long that pacer makes one call wait:
//
//   - The waiter keeps its place at any pacer that has longer turns and has blocked it before. Otherwise two busy
//     pacers might never be due together.
//   - The waiter leaves the queue of a pacer with shorter turns, such as a global pacer, so that this pacer can serve
//     other callers.
//
// Every queue is in the order of the calls. So the earliest waiter is first in all of its queues, and no two waiters can deadlock.
type waiter struct {
	seq     int64 // the waiter's place in every queue, lowest first; it rises with each call
	request request
	pacers  pacerSet
	entries []waitEntry // the waiter's state at each of pacers, in the same order
	active  bool        // the waiter is counted in its pacers' activeStreams
	pooled  bool        // release puts the waiter back into waiterPool
	sleeper
}

var (
	waiterSeq  atomic.Int64
	waiterPool = sync.Pool{New: func() any { return &waiter{sleeper: newSleeper()} }}
)

// newWaiter returns a waiter for r at the pacers of set, which is locked.
//
// A channel or timer must not be used both inside and outside a testing/synctest bubble. So only waiters on the kernel's clocks
// are pooled. For the same reason, a pacer on a kernel clock cannot wake a caller in a bubble, since callers outside the bubble
// may share that pacer. Such a caller sleeps in short steps instead.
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
		w.seq += math.MinInt64 // ahead of every request that does not continue a turn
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
	w.request.ioTime = 0 // arrive has recorded it, and must not do so again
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

// queueAt puts w into the queue of blocker's pacer, and takes w out of the queues of pacers with shorter turns. It also decides
// whether w is an active stream, and which pacers make up the time that w waits.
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

// setActive records whether w belongs to an active stream: a [flow] that moves a piece in every interval. Each pacer divides its
// rate among its active streams when it sizes their pieces. A stream that is paused or very slow is not active, and so does not
// reduce the others' shares.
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

// leave takes w out of all its queues. counted says whether w's request has been counted at the pacers.
func (w *waiter) leave(counted bool) {
	w.setActive(false)
	for i := range w.entries {
		w.entries[i].leave(counted)
	}
}

// take counts w's request at all its pacers, leaves their queues, and returns the turn. began is when w started to wait.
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
