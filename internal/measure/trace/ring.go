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

	chunkSize = 5 << 10 // bytes copied between two reads of the head; the longest record holds a path of 4 kB
)

// A ring is one CPU's perf ring buffer. The kernel writes it backwards: the newest record is at the head, and older ones follow.
type ring struct {
	cpu     int
	fd      int           // of the event that owns it
	memory  []byte        // its mapping
	head    func() uint64 // a count of bytes that falls from 0
	words   []uint64      // a power of two of them
	sources []source
	fence   atomic.Uint32
	index   []indexEntry // the positions of some records, the oldest first; only a feed has them

	localTID       int32 // the sampler, as this process's namespace numbers it
	globalTID      int32 // the sampler, as Task.TID numbers it
	wasRead        bool  // it has been read before
	allThreads     bool  // it has no sampling thread, and keeps the wake-ups of all threads
	noTimerEntries bool  // it has the timer's exits, and not its entries
}

// widened returns a function that reads a ring's head as 64 bits. A 32-bit kernel keeps only 32, which wrap after 4 GiB.
func widened(head func() uint64) func() uint64 {
	var last uint64
	return func() uint64 {
		now := head()
		if now>>32 == 0 { // on a 64-bit kernel the head has fallen from 0, so its upper bits are set
			now = last - uint64(uint32(last)-uint32(now))
		}
		last = now
		return now
	}
}

// An indexEntry locates a record: head is the ring's head as it was once the record had been written.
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
	chunk        []byte // to copy into
	head, offset uint64
	rest         []byte

	oldest    int64 // the time of the last record returned
	exhausted bool  // it has passed the first record ever written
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

// skipTo leaves out records that were written after time, as far as the ring's index shows them.
func (iter *iterator) skipTo(time int64) {
	index := iter.ring.index
	later := sort.Search(len(index), func(i int) bool { return index[i].time > time })
	if later+1 >= len(index) { // one further, as records can be slightly out of order
		return
	}
	offset := index[later+1].head - iter.head
	if offset > iter.offset {
		iter.rest = iter.rest[min(offset-iter.offset, uint64(len(iter.rest))):]
		iter.offset = offset
	}
}
