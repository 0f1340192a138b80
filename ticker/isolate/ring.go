package isolate

import (
	"sync"
	"sync/atomic"
)

// cacheLine is the padding, in bytes, that prevents false sharing between two CPUs. Some CPUs fetch 64-byte lines in pairs.
const cacheLine = 128

// A counter is a shared number on a cache line of its own.
type counter struct {
	atomic.Uint64
	_ [cacheLine - 8]byte
}

// A ringHeader is the part of a ring's state that the processes share: how many values have been pushed, and how many popped.
type ringHeader struct{ written, read counter }

// A ring is one end of a queue in shared memory: it is used either to push or to pop.
// Neither end ever waits for the other, so either process may stall or die at any point.
type ring[T any] struct {
	mutex  sync.Mutex // serialises the goroutines at this end
	shared *ringHeader
	values []T
	memory *memory // keeps shared and values mapped

	next  int    // the index in values that this end uses next
	count uint64 // how many values this end has pushed or popped
	other uint64 // the other end's count when last seen; reading it less often saves cache misses
}

// push adds a copy of *v to the ring. It reports false if the ring is full.
func (r *ring[T]) push(v *T) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	size := uint64(len(r.values))
	if r.count-r.other == size {
		r.other = r.shared.read.Load()
		if r.count-r.other == size {
			return false
		}
	}
	r.values[r.next] = *v
	r.advance()
	r.shared.written.Store(r.count)
	return true
}

// pop removes the oldest value, and stores it in *v. It reports false if the ring is empty.
func (r *ring[T]) pop(v *T) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.count == r.other {
		r.other = r.shared.written.Load()
		if r.count == r.other {
			return false
		}
	}
	*v = r.values[r.next]
	r.advance()
	r.shared.read.Store(r.count)
	return true
}

func (r *ring[T]) advance() {
	r.count++
	r.next++
	if r.next == len(r.values) {
		r.next = 0
	}
}

// empty reports whether the popping end has taken every value.
func (r *ring[T]) empty() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.count == r.shared.written.Load()
}

// detach drops the references to the shared memory. From then on both push and pop report false.
func (r *ring[T]) detach() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.shared = new(ringHeader)
	r.values = nil
	r.memory = nil
	r.count = 0
	r.other = 0
}
