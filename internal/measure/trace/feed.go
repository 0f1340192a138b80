package trace

import (
	"slices"
)

const (
	// indexEvery is the number of records between two entries of a ring's index.
	indexEvery = 16
	// maxIndexEntries bounds a ring's index. The largest ring needs at most half as many entries, and trimIndex keeps that half.
	maxIndexEntries = 32768
)

// A feed reads each ring's new records, and merges them by time.
type feed struct {
	functions []timerFunction
	tick      tickSymbols
	queues    []*queue // one for each ring
	nonEmpty  []*queue // the queues that have records; the last has the oldest record
	backlog   float64
	next      Step
}

// A timerFunction is one of timerUses, in the running kernel.
type timerFunction struct {
	address uint64
	use     TimerUse
}

// timerUse returns the use of a timer whose callback is at the address function, or 0 if the callback is not in timerUses.
func (f *feed) timerUse(function uint64) TimerUse {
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
	ring     *ring
	lastHead uint64 // the position in the ring of the newest record read so far
	bytes    []byte
	records  []queuedRecord // the oldest last
}

// A queuedRecord is the record at bytes[from:to] of its queue.
type queuedRecord struct {
	source   *source
	time     int64
	from, to int32 // in bytes
}

// fill replaces the queue's records with those that follow lastHead, up to the time until.
// It reports false if some records have been overwritten.
func (q *queue) fill(until int64) (complete bool) {
	head, end := q.ring.head(), q.lastHead
	size := int(min(end-head, uint64(len(q.ring.words)*wordSize)))
	q.bytes = slices.Grow(q.bytes[:0], size)[:size]
	q.records = q.records[:0]
	iter := iterator{ring: q.ring, chunk: q.bytes, head: head} // its first copy takes all the records
	reached := false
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

// trimIndex drops the oldest entries of an index that is too long, and returns how many entries are left.
func (q *queue) trimIndex() int {
	g := q.ring
	if len(g.index) > maxIndexEntries {
		g.index = slices.Delete(g.index, 0, len(g.index)-maxIndexEntries/2)
	}
	return len(g.index)
}

func (q *queue) oldest() *queuedRecord { return &q.records[len(q.records)-1] }

// sortLast moves the last of the nonEmpty queues to its place among the others.
func (f *feed) sortLast() {
	for i := len(f.nonEmpty) - 1; i > 0 && f.nonEmpty[i].oldest().time > f.nonEmpty[i-1].oldest().time; i-- {
		f.nonEmpty[i], f.nonEmpty[i-1] = f.nonEmpty[i-1], f.nonEmpty[i]
	}
}

// Follow calls take for each trace event, decoded as a Step, from the previous call up to the time until, oldest first.
// until must be in the past, so that every CPU has written its earlier events.
// If some steps have been overwritten, Follow passes none and reports false. It needs Options.Feed.
func (r *Recorder) Follow(until int64, take func(*Step)) (complete bool) {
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
		if !f.decodeStep(record.source, q.bytes[record.from:record.to], &f.next) {
			return false
		}
		f.next.Time = record.time
		f.next.CPU = q.ring.cpu
		take(&f.next)
		q.records = q.records[:len(q.records)-1]
		if len(q.records) == 0 {
			f.nonEmpty = f.nonEmpty[:len(f.nonEmpty)-1]
		} else {
			f.sortLast()
		}
	}
	return complete
}

// Backlog returns the share of the fullest ring that was unread at the last Follow. At 1 or more, unread events were overwritten.
func (r *Recorder) Backlog() float64 { return r.feed.backlog }

// Index returns the position of cpu in Options.CPUs, or len(Options.CPUs) if cpu is not recorded.
func (r *Recorder) Index(cpu int) int {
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
