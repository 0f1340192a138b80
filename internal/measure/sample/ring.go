package sample

import (
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// An Extent is the count and the range of some durations.
type Extent struct{ Count, Min, Max int64 }

// Add includes n durations that range from lo to hi.
//
//go:nosplit
//go:norace
func (e *Extent) Add(n, lo, hi int64) {
	if n == 0 {
		return
	}
	if e.Count == 0 || lo < e.Min {
		e.Min = lo
	}
	e.Count += n
	e.Max = max(e.Max, hi)
}

// Dropped summarises the samples that found the ring full.
type Dropped struct {
	Cycles, Overruns, Unfinished int64
	Latency, Wake, Work, Finish  Extent
}

// A Ring is a lock-free queue of samples, with one writer and one reader. The writer never waits: if the ring is full, the sample
// is dropped.
type Ring struct {
	dropped   Dropped // used only by the writer
	published Dropped // the reader's copy of dropped, guarded by the seqlock seq
	slots     []Sample
	seq       uint32
	head      uint32   // how many samples the writer has added; wraps around
	_         [64]byte // keeps the reader's index off the writer's cache line
	tail      uint32   // how many samples the reader has removed; wraps around
}

// NewRing returns a ring for at least size samples, with its pages faulted in.
func NewRing(size int) *Ring {
	r := &Ring{slots: make([]Sample, 1<<bits.Len(uint(size-1)))}
	for i := range r.slots {
		r.slots[i].Wake = None
	}
	return r
}

// Size returns the ring's capacity, in samples.
func (r *Ring) Size() int { return len(r.slots) }

// Push adds a sample or, if the ring is full, accounts for it in Dropped.
//
//go:nosplit
//go:norace
func (r *Ring) Push(s *Sample) {
	size := uint32(len(r.slots))
	if r.head-atomic.LoadUint32(&r.tail) < size {
		r.slots[r.head&(size-1)] = *s
		atomic.StoreUint32(&r.head, r.head+1)
		return
	}
	d := &r.dropped
	d.Cycles++
	if s.Overran {
		d.Overruns++
	}
	if s.Unfinished {
		d.Unfinished++
	}
	d.Latency.Add(s.Missed+1, s.ServedLatency(), s.Late)
	if s.Wake != None {
		d.Wake.Add(1, s.Wake, s.Wake)
	}
	if s.Work != None {
		d.Work.Add(1, s.Work, s.Work)
		d.Finish.Add(s.Missed+1, s.ServedLatency()+s.Work+s.Paused, s.Late+s.Work+s.Paused)
	}
	publish(&r.seq, unsafe.Pointer(&r.published), unsafe.Pointer(d), unsafe.Sizeof(*d))
}

// Drain calls visit for each sample that is in the ring now, oldest first, and then removes those samples.
func (r *Ring) Drain(visit func(*Sample)) {
	tail := atomic.LoadUint32(&r.tail)
	for head := atomic.LoadUint32(&r.head); tail != head; tail++ {
		visit(&r.slots[tail&uint32(len(r.slots)-1)])
	}
	atomic.StoreUint32(&r.tail, tail)
}

// Len returns how many samples are in the ring.
func (r *Ring) Len() int { return int(atomic.LoadUint32(&r.head) - atomic.LoadUint32(&r.tail)) }

// Pop moves the oldest sample to s. It reports false if the ring is empty.
func (r *Ring) Pop(s *Sample) bool {
	tail := atomic.LoadUint32(&r.tail)
	if tail == atomic.LoadUint32(&r.head) {
		return false
	}
	*s = r.slots[tail&uint32(len(r.slots)-1)]
	atomic.StoreUint32(&r.tail, tail+1)
	return true
}

// Dropped returns the summary of every sample dropped so far.
func (r *Ring) Dropped() Dropped { return fetch(&r.seq, &r.published) }
