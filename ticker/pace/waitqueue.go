package pace

import (
	"container/heap"
	"sync"

	"github.com/takt/takt/internal/grid"
)

// A waitQueue holds the callers that wait at one pacer, as a heap with the earliest caller first. The
// pacer's mutex guards it. A nil waitQueue is empty.
type waitQueue struct {
	entries []*waitEntry
	total   int64 // the sum of the counts of entries and reservations

	maxSeq       int64         // the highest waiter.seq of any waiter that has joined
	reservations []reservation // the counts that Reserve accepted behind the waiters, oldest first
}

// waitQueuePool holds empty queues, so that an idle pacer need not keep one.
var waitQueuePool = sync.Pool{New: func() any { return new(waitQueue) }}

// Len, Less, Swap, Push and Pop are for package heap.

func (q *waitQueue) Len() int { return len(q.entries) }

func (q *waitQueue) Less(i, j int) bool { return q.entries[i].waiter.seq < q.entries[j].waiter.seq }

func (q *waitQueue) Swap(i, j int) {
	q.entries[i], q.entries[j] = q.entries[j], q.entries[i]
	q.entries[i].index = i
	q.entries[j].index = j
}

func (q *waitQueue) Push(x any) {
	e, _ := x.(*waitEntry)
	e.index = len(q.entries)
	q.entries = append(q.entries, e)
}

func (q *waitQueue) Pop() any {
	last := len(q.entries) - 1
	q.entries[last] = nil
	q.entries = q.entries[:last]
	return nil
}

// length returns the number of waiters.
func (q *waitQueue) length() int {
	if q == nil {
		return 0
	}
	return len(q.entries)
}

// queued returns the total count of the waiters and the reservations, or grid.Never if that sum has overflowed.
func (q *waitQueue) queued() int64 {
	switch {
	case q == nil:
		return 0
	case q.total < 0: // it has overflowed
		return grid.Never
	}
	return q.total
}

func (q *waitQueue) wakeFirst() {
	if q != nil {
		q.entries[0].wake()
	}
}

func (q *waitQueue) wakeAll() {
	for i := range q.length() {
		q.entries[i].wake()
	}
}

// wakeMultiQueueWaiters wakes each waiter, except the first, that is also in another pacer's queue. A waiter joins and leaves
// queues with all its pacers locked, so the lock of q's pacer is enough to see which queues the waiter is in.
func (q *waitQueue) wakeMultiQueueWaiters() {
	for _, e := range q.entries[1:] {
		for i := range e.waiter.entries {
			other := &e.waiter.entries[i]
			if other != e && other.queued {
				e.wake()
			}
		}
	}
}

// A waitEntry is the state of one [waiter] at one pacer. The pacer's mutex guards it.
type waitEntry struct {
	waiter   *waiter
	pacer    *Pacer
	noWakeup bool // this pacer cannot wake the waiter: see newWaiter

	now        int64 // the pacer's time, as of the waiter's latest findBlocker
	makeUpWait bool  // this pacer makes up the time that the waiter spends in another pacer's queue
	queued     bool  // the entry is in the pacer's queue
	index      int   // the entry's index in waitQueue.entries
	n          int64 // the count that the entry adds to waitQueue.total
}

func (e *waitEntry) wake() {
	if !e.noWakeup {
		e.waiter.wake()
	}
}

// isFirst reports whether nobody in the pacer's queue called before e's waiter. e need not be in the queue.
func (e *waitEntry) isFirst() bool {
	q := e.pacer.waiters
	return q == nil || e.waiter.seq <= q.entries[0].waiter.seq
}

// join puts e into its pacer's queue, unless it is there already.
func (e *waitEntry) join() {
	if e.queued {
		return
	}
	p := e.pacer
	if p.waiters == nil {
		p.waiters, _ = waitQueuePool.Get().(*waitQueue)
	}
	e.queued = true
	e.n = e.waiter.request.n
	p.waiters.total += e.n
	p.waiters.maxSeq = max(p.waiters.maxSeq, e.waiter.seq)
	heap.Push(p.waiters, e)
}

// leave takes e out of the pacer's queue. counted says whether the waiter's request has been counted at the pacer.
func (e *waitEntry) leave(counted bool) {
	if !e.queued {
		return
	}
	p := e.pacer
	wasFirst := e.index == 0
	e.queued = false
	p.waiters.total -= e.n
	heap.Remove(p.waiters, e.index)
	if !counted && p.bucket.burst > 0 && !e.waiter.request.stream {
		p.waiters.forfeitTurn(e)
	}
	p.countReservations()
	if p.waiters.Len() == 0 {
		p.waiters.maxSeq = 0
		waitQueuePool.Put(p.waiters)
		p.waiters = nil
	} else if wasFirst {
		p.waiters.wakeFirst()
	}
}
