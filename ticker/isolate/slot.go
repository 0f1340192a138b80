package isolate

import "sync"

// A slot is one end of a triple buffer in shared memory: it is used either to set or to get.
// Each end owns one buffer, and swaps it for the spare one. So neither end ever waits
// for the other, and the reader never sees a partly written value.
type slot[T any] struct {
	mutex   sync.Mutex // serialises the goroutines at this end
	spare   *counter   // the spare buffer's index, with freshBit added if that buffer holds a new value
	buffers []T
	memory  *memory // keeps spare and buffers mapped

	own  uint64 // the index of this end's buffer
	used bool   // this end has swapped at least once
}

const (
	// The writer and the reader start with these buffers. The spare buffer starts as 0, because new memory is zeroed.
	writerFirst = 1
	readerFirst = 2
	slotBuffers = 3

	freshBit = 1 << 2 // the spare buffer holds a value that the reader has not seen
)

// set writes *v into the writer's buffer, and swaps that buffer for the spare one.
func (s *slot[T]) set(v *T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.buffers == nil { // detached
		return
	}
	if !s.used {
		s.own = writerFirst
		s.used = true
	}
	s.buffers[s.own] = *v
	s.own = s.spare.Swap(s.own|freshBit) &^ freshBit
}

// get returns the newest value. ok is false if no value has been set yet.
func (s *slot[T]) get() (v T, ok bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.refresh()
	if !s.used {
		return v, false
	}
	return s.buffers[s.own], true
}

// refresh takes the spare buffer for the reader, if the spare buffer holds a newer value.
func (s *slot[T]) refresh() {
	if !s.used {
		s.own = readerFirst
	}
	if s.spare.Load()&freshBit != 0 {
		s.own = s.spare.Swap(s.own) &^ freshBit
		s.used = true
	}
}

// detachWriter drops the references to the shared memory. From then on set does nothing.
func (s *slot[T]) detachWriter() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.spare = nil
	s.buffers = nil
	s.memory = nil
}

// detachReader drops the references to the shared memory. From then on get returns a copy of the last value.
func (s *slot[T]) detachReader() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.refresh()
	var last []T
	if s.used {
		last = append(last, s.buffers[s.own])
	}
	s.spare = new(counter)
	s.buffers = last
	s.own = 0
	s.memory = nil
}
