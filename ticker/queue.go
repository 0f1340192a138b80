package ticker

import "github.com/takt/takt/internal/grid"

// A queue is a loop's run queue: a binary min-heap of tasks, with the next task to run at index 0.
type queue []entry

// An entry is one task in a queue. It holds copies of the task's sort keys, so that sifting does not read the task.
type entry struct {
	// ready is the task's deadline. If the task was already overdue when it was queued, ready is the time of queueing
	// instead. A task with a backlog thus goes behind the other tasks that were waiting, and cannot starve them.
	ready, due int64
	order      uint64 // task.order, which breaks ties
	h          *Handle
}

func (a *entry) before(b *entry) bool {
	if a.ready != b.ready {
		return a.ready < b.ready
	}
	if a.due != b.due {
		return a.due < b.due
	}
	return a.order < b.order
}

// place adds h to the queue. If h is queued already, place moves it to the position for its current deadline.
func (q *queue) place(h *Handle, now int64) {
	e := entry{max(h.due, now), h.due, h.order, h}
	if h.heapPos == 0 {
		*q = append(*q, e)
		h.heapPos = len(*q)
	} else if h.due <= now && (*q)[h.heapPos-1].ready <= now {
		e.ready = max((*q)[h.heapPos-1].ready, h.due) // an overdue task keeps its place when it is changed
	}
	q.sift(h.heapPos-1, e)
}

// requeue moves the top task to the position for its next deadline. now is when the task's call ended.
func (q queue) requeue(now int64) {
	h := q[0].h
	q.sift(0, entry{max(h.due, now), h.due, h.order, h})
}

func (q *queue) remove(h *Handle) {
	if h.heapPos == 0 {
		return
	}
	i := h.heapPos - 1
	n := len(*q) - 1
	last := (*q)[n]
	(*q)[n] = entry{}
	h.heapPos = 0
	*q = (*q)[:n]
	if i < n {
		q.sift(i, last)
	}
}

// sift puts e where it belongs, starting from the free position i.
func (q queue) sift(i int, e entry) {
	for i > 0 && e.before(&q[(i-1)/2]) {
		q.put(i, q[(i-1)/2])
		i = (i - 1) / 2
	}
	for child := 2*i + 1; child < len(q); child = 2*i + 1 {
		if child+1 < len(q) && q[child+1].before(&q[child]) {
			child++
		}
		if !q[child].before(&e) {
			break
		}
		q.put(i, q[child])
		i = child
	}
	q.put(i, e)
}

func (q queue) put(i int, e entry) {
	q[i] = e
	e.h.heapPos = i + 1
}

// end records now as the end time of every queued task that has none yet, for Handle.Overdue.
func (q queue) end(now int64) {
	for _, e := range q {
		e.h.endedAt.CompareAndSwap(grid.Never, now)
	}
}

// stepBack rebuilds the queue for a clock that was set back to now.
func (q *queue) stepBack(now int64) {
	old := *q
	*q = old[:0]
	for _, e := range old {
		e.h.heapPos = 0
		e.h.stepBack(now)
		e.h.publishDue()
		q.place(e.h, now)
	}
}
