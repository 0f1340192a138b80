package trace

import (
	"sort"
	"sync/atomic"
	"unsafe"
)

const (
	wordSize = 8 // bytes; every record is a whole number of words

	// The kernel writes a record before it moves the head, and holds the head back for as long as interrupts nest in
	// that write. So this many bytes at the oldest end, enough for hundreds of records, are never trusted.
	guardSize = 16 << 10

	chunkSize = 4 << 10 // bytes copied between two looks at the head; the longest record is about a quarter of it
)

// A ring is one CPU's record. The kernel writes it backwards: the newest record is at the head, and older ones follow.
type ring struct {
	cpu     int
	fd      int           // of the event that owns it
	memory  []byte        // its mapping
	head    func() uint64 // a count of bytes that falls from 0
	words   []uint64      // a power of two of them
	sources []source
	fence   atomic.Uint32
	places  []place // some of its records, the oldest first; only a feed has them

	thread   int32 // the sampler, as this process's namespace numbers it
	self     int32 // the sampler, as Task.TID numbers it
	read     bool  // it has been read before
	everyone bool  // it has no one thread, and keeps the wake-ups of all
	lean     bool  // it has the timer's exits, and not its entries
}

// A place is where a record lies, as the head was once it had been written.
type place struct {
	head uint64
	time int64
}

// skipTo returns how far past the head a walk can begin, and still meet every record up to a time.
func (g *ring) skipTo(head uint64, time int64) (offset uint64) {
	i := sort.Search(len(g.places), func(i int) bool { return g.places[i].time > time })
	if i+1 >= len(g.places) { // one further, as records can be slightly out of order
		return 0
	}
	return g.places[i+1].head - head
}

// copyOut fills chunk from the given number of bytes past head, and returns the part that the kernel has not overwritten.
func (g *ring) copyOut(chunk []byte, head, offset uint64) []byte {
	all := unsafe.Slice((*byte)(unsafe.Pointer(&g.words[0])), len(g.words)*wordSize)
	copied := copy(chunk, all[(head+offset)&uint64(len(all)-1):])
	copy(chunk[copied:], all)
	g.fence.Add(1) // keeps the copy ahead of the second look at the head, which on arm64 it need not be
	trusted := uint64(len(all) - guardSize)
	written := head - g.head()
	if written >= trusted || offset >= trusted-written {
		return nil
	}
	return chunk[:min(uint64(len(chunk)), trusted-written-offset)]
}

// A walk goes through a ring's records, newest first.
type walk struct {
	ring         *ring
	chunk        []byte // to copy into
	head, offset uint64
	rest         []byte

	oldest    int64 // the time of the last record given
	exhausted bool  // it has passed the first record ever written
}

// next returns a record's source, its time and all its bytes. It reports false at the end, and at any record but a sound sample.
func (w *walk) next() (s *source, time int64, record []byte, ok bool) {
	if w.head+w.offset == 0 {
		w.exhausted = true
		return nil, 0, nil, false
	}
	if !startsWithRecord(w.rest) {
		w.rest = w.ring.copyOut(w.chunk, w.head, w.offset)
	}
	if !startsWithRecord(w.rest) {
		return nil, 0, nil, false
	}
	size := recordSize(w.rest)
	record = w.rest[:size]
	w.rest = w.rest[size:]
	w.offset += uint64(size)
	s, time, ok = w.ring.peek(record)
	if ok {
		w.oldest = time
	}
	return s, time, record, ok
}
