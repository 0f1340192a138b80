package trace

import (
	"sort"
	"sync/atomic"
	"unsafe"
)

const (
	wordSize = 8 // bytes; every record is a whole number of words

	// guardSize is how many bytes at the oldest end of a ring are never read, because the kernel may already have overwritten them. The
	// kernel writes a record before it moves the head, and does not move the head while interrupts that nest in that write add their own
	// records. guardSize is enough for hundreds of records.
	guardSize = 16 << 10

	chunkSize = 5 << 10 // bytes copied between two reads of the head; the longest record holds a path of 4 kB
)

// A ring is one CPU's perf ring buffer. The kernel writes it backwards: the newest record is at the head, and older ones follow.
type ring struct {
	cpu     int
	fd      int           // the perf event that owns the buffer
	memory  []byte        // the whole mapping: the control page, then the data
	head    func() uint64 // reads data_head, which starts at 0 and decreases by the size in bytes of each record
	words   []uint64      // the data area; its length is a power of two
	sources []source      // the tracepoints that write to this ring
	fence   atomic.Uint32 // used only as a memory barrier, in copyOut
	index   []indexEntry  // the positions of some records, oldest first; empty without Options.Feed

	localTID       int32 // the TID of the CPU's sampling thread in this process's PID namespace
	globalTID      int32 // the same thread's TID in the initial PID namespace, which events use; 0 while unknown
	wasRead        bool  // Recorder.Read has been called for this ring
	allThreads     bool  // the ring belongs to a feed: it has no sampling thread, and records the wake-ups of all threads
	noTimerEntries bool  // the ring records the exits of timer interrupts, but not their entries
}

// widenHead wraps head, which reads a ring's data_head, so that the result always has 64 bits. A 32-bit kernel keeps only 32, which
// wrap after 4 GiB.
func widenHead(head func() uint64) func() uint64 {
	var last uint64
	return func() uint64 {
		now := head()
		if now>>32 == 0 { // on a 64-bit kernel the head has decreased from 0, so its upper bits are set
			now = last - uint64(uint32(last)-uint32(now))
		}
		last = now
		return now
	}
}

// An indexEntry gives the position and the time of one record, so that an iterator can skip to it. head is the value that the ring's
// head had just after the record was written.
type indexEntry struct {
	head uint64
	time int64
}

// copyOut fills chunk from offset bytes past head, and returns the part that the kernel has not overwritten.
func (g *ring) copyOut(chunk []byte, head, offset uint64) []byte {
	all := unsafe.Slice((*byte)(unsafe.Pointer(&g.words[0])), len(g.words)*wordSize)
	copied := copy(chunk, all[(head+offset)&uint64(len(all)-1):])
	copy(chunk[copied:], all)
	g.fence.Add(1) // keeps the copy before the second read of the head; arm64 could reorder them
	trusted := uint64(len(all) - guardSize)
	written := head - g.head()
	if written >= trusted || offset >= trusted-written {
		return nil
	}
	return chunk[:min(uint64(len(chunk)), trusted-written-offset)]
}

// An iterator goes through a ring's records, newest first.
type iterator struct {
	ring         *ring
	chunk        []byte // the buffer into which records are copied from the ring
	head, offset uint64 // the ring's head when the iteration began, and the next record's distance from it in bytes
	rest         []byte // the bytes of chunk that have been copied but not yet returned

	oldest    int64 // the time of the last record returned
	exhausted bool  // the iterator has passed the first record that was ever written
}

// next returns a record's source, its time and all its bytes. It reports false at the end, and at any record that peek rejects.
func (iter *iterator) next() (s *source, time int64, record []byte, ok bool) {
	if iter.head+iter.offset == 0 {
		iter.exhausted = true
		return nil, 0, nil, false
	}
	if !startsWithRecord(iter.rest) {
		iter.rest = iter.ring.copyOut(iter.chunk, iter.head, iter.offset)
	}
	if !startsWithRecord(iter.rest) {
		return nil, 0, nil, false
	}
	size := recordSize(iter.rest)
	record = iter.rest[:size]
	iter.rest = iter.rest[size:]
	iter.offset += uint64(size)
	s, time, ok = iter.ring.peek(record)
	if ok {
		iter.oldest = time
	}
	return s, time, record, ok
}

// skipTo advances the iterator past records that are later than time. The ring's index has only some records, so a few later records
// may remain.
func (iter *iterator) skipTo(time int64) {
	index := iter.ring.index
	later := sort.Search(len(index), func(i int) bool { return index[i].time > time })
	if later+1 >= len(index) { // stop one entry early, because records can be slightly out of order
		return
	}
	offset := index[later+1].head - iter.head
	if offset > iter.offset {
		iter.rest = iter.rest[min(offset-iter.offset, uint64(len(iter.rest))):]
		iter.offset = offset
	}
}
