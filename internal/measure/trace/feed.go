package trace

import (
	"slices"
)

const (
	// placeEvery is after how many records a ring's reader is given a place to begin.
	placeEvery = 64
	// mostPlaces bounds those. Half as many cover the largest ring.
	mostPlaces = 8192
)

// A feed reads each ring's new records, and merges them by time.
type feed struct {
	functions []timerFunction
	queues    []*queue // one for each ring
	waiting   []*queue // those with records, the one with the oldest last
	backlog   float64
	chunk     [chunkSize]byte
	next      Step
}

// A timerFunction is one of timerUses, in the running kernel.
type timerFunction struct {
	address uint64
	use     TimerUse
}

func (f *feed) use(function uint64) TimerUse {
	const thumbBit = 1 // of a pointer to a function on 32-bit ARM
	address := function &^ thumbBit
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
	known := q.dropOldPlaces()
	defer func() { slices.Reverse(q.ring.places[known:]) }()
	for w.head+w.offset != end {
		at := w.head + w.offset
		s, time, record, ok := w.next()
		if !reached && (time <= until || !ok) {
			reached = true
			q.mark = at
		}
		if !ok {
			return false
		}
		if reached && s.act != 0 {
			if len(q.records)%placeEvery == 0 {
				q.ring.places = append(q.ring.places, place{at, time})
			}
			q.records = append(q.records, queued{s, time, int32(len(q.bytes)), int32(len(q.bytes) + len(record))})
			q.bytes = append(q.bytes, record...)
		}
	}
	return true
}

// dropOldPlaces returns how many are left.
func (q *queue) dropOldPlaces() int {
	g := q.ring
	if len(g.places) > mostPlaces {
		g.places = slices.Delete(g.places, 0, len(g.places)-mostPlaces/2)
	}
	return len(g.places)
}

func (q *queue) oldest() *queued { return &q.records[len(q.records)-1] }

// sortLast moves the last of the waiting queues to its place among the others.
func (f *feed) sortLast() {
	for i := len(f.waiting) - 1; i > 0 && f.waiting[i].oldest().time > f.waiting[i-1].oldest().time; i-- {
		f.waiting[i], f.waiting[i-1] = f.waiting[i-1], f.waiting[i]
	}
}

// Follow passes to take, oldest first, the steps since the last call. It stops at a time that has passed, so that each
// step comes after all that led to it. If some have been overwritten, it passes none and reports false. It needs Options.Feed.
func (r *Recorder) Follow(until int64, take func(*Step)) (whole bool) {
	f := r.feed
	whole = true
	f.waiting = f.waiting[:0]
	f.backlog = 0
	for _, q := range f.queues {
		f.backlog = max(f.backlog, float64(q.mark-q.ring.head())/float64(len(q.ring.words)*wordSize))
		whole = q.fill(f.chunk[:], until) && whole
		if len(q.records) > 0 {
			f.waiting = append(f.waiting, q)
			f.sortLast()
		}
	}
	for whole && len(f.waiting) > 0 {
		q := f.waiting[len(f.waiting)-1]
		record := q.oldest()
		if !f.step(record.source, q.bytes[record.from:record.to], &f.next) {
			return false
		}
		f.next.Time = record.time
		f.next.CPU = q.ring.cpu
		take(&f.next)
		q.records = q.records[:len(q.records)-1]
		if len(q.records) == 0 {
			f.waiting = f.waiting[:len(f.waiting)-1]
		} else {
			f.sortLast()
		}
	}
	return whole
}

// Backlog returns how much of the fullest ring was unread at the last Follow. From 1 on, steps are lost.
func (r *Recorder) Backlog() float64 { return r.feed.backlog }

// Index returns the place of a CPU in Options.CPUs, which is past their end if it is not recorded.
func (r *Recorder) Index(cpu int) int {
	i := slices.IndexFunc(r.rings, func(g *ring) bool { return g.cpu == cpu })
	if i < 0 {
		return len(r.rings)
	}
	return i
}
