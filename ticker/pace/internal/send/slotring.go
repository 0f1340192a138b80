package send

import (
	"math/bits"
	"sync/atomic"
)

// cacheLine is the size of a cache line, in bytes. Padding of this size prevents false sharing between two threads.
const cacheLine = 64

// A slotRing is a ring buffer that carries slot numbers from one thread to another, in order. put does not
// check for overflow: its callers never exceed the size that the ring was made for.
type slotRing struct {
	cells []uint32 // its length is a power of two, so that indexing needs no division
	_     [cacheLine]byte
	puts  uint32 // how many slots have been put; only the writing thread changes it
	_     [cacheLine]byte
	takes uint32 // how many slots have been taken; only the reading thread changes it
	_     [cacheLine]byte
}

func newSlotRing(size int) slotRing {
	return slotRing{cells: make([]uint32, 1<<bits.Len(uint(size-1)))}
}

//go:nosplit
//go:norace
func (r *slotRing) put(slot uint32) {
	r.cells[r.puts&uint32(len(r.cells)-1)] = slot
	atomic.StoreUint32(&r.puts, r.puts+1)
}

//go:nosplit
//go:norace
func (r *slotRing) len() uint32 { return atomic.LoadUint32(&r.puts) - atomic.LoadUint32(&r.takes) }

// take removes and returns the oldest slot number. The ring must not be empty.
//
//go:nosplit
//go:norace
func (r *slotRing) take() uint32 {
	slot := r.cells[r.takes&uint32(len(r.cells)-1)]
	atomic.StoreUint32(&r.takes, r.takes+1)
	return slot
}
