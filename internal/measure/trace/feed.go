package trace

import (
	"slices"
)

const (
	// indexEvery is the number of records between two entries of ring.index.
	indexEvery = 16
	// maxIndexEntries bounds a ring's index. The largest ring needs at most half as many entries, and trimIndex keeps that half.
	maxIndexEntries = 32768
)

// A feed reads the new records of every CPU's ring, and merges them by time into one stream of [Step] values for [Recorder.Follow].
type feed struct {
	functions []timerFunction // the timer callbacks that the running kernel has
	tick      tickSymbols
	queues    []*queue // one queue for each ring
	nonEmpty  []*queue // the queues that have records, sorted so that the last queue has the oldest record
	backlog   float64  // see [Recorder.Backlog]
	step      Step     // the Step that Follow passes to its callback, reused for every record
}

// A timerFunction is one of the timer callbacks in timerUses, with its address in the running kernel.
type timerFunction struct {
	address uint64
	use     TimerUse
}

// timerUse returns the use of a timer whose callback is at the address function, or 0 if the callback is not in timerUses.
func (f *feed) timerUse(function uint64) TimerUse {
	const thumbBit = 1 // set in a pointer to a Thumb function on 32-bit ARM
	address := function &^ thumbBit
	for _, known := range f.functions {
		if known.address&^thumbBit == address {
			return known.use
		}
	}
	return 0
}

// A queue holds the records of one ring that Follow has copied, but not yet passed to its callback.
type queue struct {
	ring     *ring
	lastHead uint64         // the position in the ring of the newest record read so far
	bytes    []byte         // a copy of the ring's new data
	records  []queuedRecord // newest first
}

// A queuedRecord is the record at bytes[from:to] of its queue.
type queuedRecord struct {
	source   *source
	time     int64
	from, to int32
}

// fill replaces the queue's records with the ring's records that are newer than lastHead and no later than the time until. It also
// adds some of them to the ring's index. It reports false if some records have been overwritten.
func (q *queue) fill(until int64) (complete bool) {
	head, end := q.ring.head(), q.lastHead
	size := int(min(end-head, uint64(len(q.ring.words)*wordSize)))
	q.bytes = slices.Grow(q.bytes[:0], size)[:size]
	q.records = q.records[:0]
	iter := iterator{ring: q.ring, chunk: q.bytes, head: head} // the chunk is large enough to copy all the new records at once
	reached := false                                           // whether the iterator, which goes back in time, has reached until
	indexed := q.trimIndex()
	defer func() { slices.Reverse(q.ring.index[indexed:]) }()
	for iter.head+iter.offset != end {
		position := iter.head + iter.offset
		s, time, record, ok := iter.next()
		if !reached && (time <= until || !ok) {
			reached = true
			q.lastHead = position
		}
		if !ok {
			return false
		}
		if reached && s.stepKind != 0 {
			if len(q.records)%indexEvery == 0 {
				q.ring.index = append(q.ring.index, indexEntry{position, time})
			}
			q.records = append(q.records, queuedRecord{s, time, int32(iter.offset) - int32(len(record)), int32(iter.offset)})
		}
	}
	return true
}

// trimIndex drops the oldest entries of the ring's index if it has over maxIndexEntries, and returns how many entries are left.
func (q *queue) trimIndex() int {
	g := q.ring
	if len(g.index) > maxIndexEntries {
		g.index = slices.Delete(g.index, 0, len(g.index)-maxIndexEntries/2)
	}
	return len(g.index)
}

func (q *queue) oldest() *queuedRecord { return &q.records[len(q.records)-1] }

// sortLast restores the order of f.nonEmpty after its last queue was added or has changed.
func (f *feed) sortLast() {
	for i := len(f.nonEmpty) - 1; i > 0 && f.nonEmpty[i].oldest().time > f.nonEmpty[i-1].oldest().time; i-- {
		f.nonEmpty[i], f.nonEmpty[i-1] = f.nonEmpty[i-1], f.nonEmpty[i]
	}
}

// Follow calls handle for each trace event, decoded as a Step, from the previous call up to the time until, oldest first. until must
// be in the past, so that every CPU has written its earlier events. If some events have been overwritten, Follow does not call
// handle, and reports false. It needs Options.Feed.
func (r *Recorder) Follow(until int64, handle func(*Step)) (complete bool) {
	f := r.feed
	complete = true
	f.nonEmpty = f.nonEmpty[:0]
	f.backlog = 0
	for _, q := range f.queues {
		f.backlog = max(f.backlog, float64(q.lastHead-q.ring.head())/float64(len(q.ring.words)*wordSize))
		complete = q.fill(until) && complete
		if len(q.records) > 0 {
			f.nonEmpty = append(f.nonEmpty, q)
			f.sortLast()
		}
	}
	for complete && len(f.nonEmpty) > 0 {
		q := f.nonEmpty[len(f.nonEmpty)-1]
		record := q.oldest()
		if !f.decodeStep(record.source, q.bytes[record.from:record.to], &f.step) {
			return false
		}
		f.step.Time = record.time
		f.step.CPU = q.ring.cpu
		handle(&f.step)
		q.records = q.records[:len(q.records)-1]
		if len(q.records) == 0 {
			f.nonEmpty = f.nonEmpty[:len(f.nonEmpty)-1]
		} else {
			f.sortLast()
		}
	}
	return complete
}

// Backlog returns the fraction of the fullest ring that was unread at the last Follow. At 1 or more, unread events were overwritten.
func (r *Recorder) Backlog() float64 { return r.feed.backlog }

// CPUIndex returns the position of cpu in Options.CPUs, or len(Options.CPUs) if cpu is not recorded.
func (r *Recorder) CPUIndex(cpu int) int {
	i := slices.IndexFunc(r.rings, func(g *ring) bool { return g.cpu == cpu })
	if i < 0 {
		return len(r.rings)
	}
	return i
}

// CPUs returns Options.CPUs.
func (r *Recorder) CPUs() (cpus []int) {
	for _, g := range r.rings {
		cpus = append(cpus, g.cpu)
	}
	return cpus
}
