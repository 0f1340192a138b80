package trace

import (
	"container/heap"
	"slices"
)

// A feed reads each ring's new records, and merges them by time.
type feed struct {
	functions []timerFunction
	queues    []*queue // one for each ring
	waiting   queueHeap
	chunk     [chunkSize]byte
	next      Step
}

// A timerFunction is one of timerUses, in the running kernel.
type timerFunction struct {
	address uint64
	use     TimerUse
}

func (f *feed) use(function []byte) TimerUse {
	const thumbBit = 1 // of a pointer to a function on 32-bit ARM
	address := number(function) &^ thumbBit
	for _, known := range f.functions {
		if known.address&^thumbBit == address {
			return known.use
		}
	}
	return 0
}

// A queue holds the records of one ring that are still to be passed on.
type queue struct {
	ring    *ring
	mark    uint64 // the ring's head, as it was when the newest record that has been read was written
	bytes   []byte
	records []queued // the oldest last
}

type queued struct {
	source   *source
	time     int64
	from, to int32 // in bytes
}

// fill takes the records from the mark up to a time. It reports false if some have been overwritten.
func (q *queue) fill(chunk []byte, until int64) (whole bool) {
	q.bytes = q.bytes[:0]
	q.records = q.records[:0]
	w := walk{ring: q.ring, chunk: chunk, head: q.ring.head()}
	end := q.mark
	reached := false
	for w.head+w.offset != end {
		place := w.head + w.offset
		s, time, record, ok := w.next()
		if !reached && (time <= until || !ok) {
			reached = true
			q.mark = place
		}
		if !ok {
			return false
		}
		if reached && s.act != 0 {
			q.records = append(q.records, queued{s, time, int32(len(q.bytes)), int32(len(q.bytes) + len(record))})
			q.bytes = append(q.bytes, record...)
		}
	}
	return true
}

func (q *queue) oldest() *queued { return &q.records[len(q.records)-1] }

// A queueHeap has first the queue with the oldest record.
type queueHeap []*queue

func (h *queueHeap) Len() int           { return len(*h) }
func (h *queueHeap) Less(i, j int) bool { return (*h)[i].oldest().time < (*h)[j].oldest().time }
func (h *queueHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *queueHeap) Push(q any)         { *h = append(*h, q.(*queue)) }

func (h *queueHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// Follow passes to take, oldest first, the steps since the last call. It stops at a time that has passed, so that each
// step comes after all that led to it. If some have been overwritten, it passes none and reports false. It needs Options.Feed.
func (r *Recorder) Follow(until int64, take func(*Step)) (whole bool) {
	f := r.feed
	whole = true
	f.waiting = f.waiting[:0]
	for _, q := range f.queues {
		whole = q.fill(f.chunk[:], until) && whole
		if len(q.records) > 0 {
			f.waiting = append(f.waiting, q)
		}
	}
	heap.Init(&f.waiting)
	for whole && len(f.waiting) > 0 {
		q := f.waiting[0]
		record := q.oldest()
		if !f.step(record.source, q.bytes[record.from:record.to], &f.next) {
			return false
		}
		f.next.CPU = q.ring.cpu
		take(&f.next)
		q.records = q.records[:len(q.records)-1]
		if len(q.records) == 0 {
			heap.Pop(&f.waiting)
		} else {
			heap.Fix(&f.waiting, 0)
		}
	}
	return whole
}

// Index returns the place of a CPU in Options.CPUs, which is past their end if it is not recorded.
func (r *Recorder) Index(cpu int) int {
	i := slices.IndexFunc(r.rings, func(g *ring) bool { return g.cpu == cpu })
	if i < 0 {
		return len(r.rings)
	}
	return i
}
