package isolate

import (
	"fmt"
	"reflect"
	"unsafe"
)

const (
	defaultCapacity  = 1 << 15   // values in a ring by default: 1.6 s at 20 kHz
	defaultRingBytes = 64 << 20  // caps the default capacity for large values, since the whole ring is resident
	maxRingBytes     = 512 << 20 // the largest ring; two of them still fit a 32-bit process
	maxValueBytes    = 16 << 20  // the largest In or Out, since values are copied through the stack
	callCapacity     = 1 << 16   // records in the Recorder's ring: 3 s at 20 kHz
)

// memory holds the bytes that a parent and its job share. They stay mapped until the memory is freed or becomes unreachable.
type memory struct {
	bytes []byte
	unmap func() // nil for memory on the heap
}

// free gives the bytes back to the kernel, if they are mapped. m may be nil.
func (m *memory) free() {
	if m != nil && m.unmap != nil {
		m.unmap()
	}
}

// A header is the start of the shared memory. It holds the counters that both sides use. "in" is the direction from the parent to
// the job, and "out" is the direction from the job to the parent.
type header struct {
	in, out, calls    ringHeader // the counters of the three rings
	inSpare, outSpare counter    // the spare buffer of each triple buffer: see slot.spare
	dropped           counter    // how many values Child.Send has refused because the ring was full
}

// A layout says where the rings and slots are in the shared memory. The header is at offset 0.
type layout struct {
	In, Out         region // the rings of Send and Receive
	InSlot, OutSlot region // the triple buffers of Set and Latest
	Calls           region // the ring of records for the Recorder; empty without one
	Size            int    // the size of the whole memory, in bytes
}

// A region is an array in the shared memory. Offset is in bytes, and Len is a number of elements.
type region struct{ Offset, Len int }

func newLayout[In, Out any](c Config) (layout, error) {
	l := layout{Size: int(unsafe.Sizeof(header{}))}
	var err error
	l.In, l.InSlot, err = l.addDirection(reflect.TypeFor[In](), c.Capacity)
	if err != nil {
		return layout{}, err
	}
	l.Out, l.OutSlot, err = l.addDirection(reflect.TypeFor[Out](), c.Capacity)
	if err != nil {
		return layout{}, err
	}
	if c.Recorder != nil {
		l.Calls = l.add(callCapacity, int(unsafe.Sizeof(record{})))
	}
	l.Size += cacheLine // so that even an empty region begins inside the memory
	return l, nil
}

// addDirection adds a ring and a slot for values of type t to the layout, and returns their regions. capacity is the length of the
// ring; 0 chooses the default.
func (l *layout) addDirection(t reflect.Type, capacity int) (ring, slot region, err error) {
	size := max(int(t.Size()), 1)
	switch {
	case size > maxValueBytes:
		return ring, slot, fmt.Errorf("a %v takes %d bytes, and the limit is %d MiB", t, size, maxValueBytes>>20)
	case capacity < 0 || capacity > maxRingBytes/size:
		return ring, slot, fmt.Errorf("the capacity %d is outside 1 to %d, for values of type %v", capacity, maxRingBytes/size, t)
	case capacity == 0:
		capacity = min(defaultCapacity, defaultRingBytes/size)
	}
	ring = l.add(capacity, size)
	slot = l.add(slotBuffers, size)
	return ring, slot, nil
}

// add appends a region of count elements of size bytes each, padded to whole cache lines, and returns it.
func (l *layout) add(count, size int) region {
	r := region{Offset: l.Size, Len: count}
	lines := (count*size + cacheLine - 1) / cacheLine
	l.Size += lines * cacheLine
	return r
}

// newLocalMemory returns memory for a job in this process, aligned for any type.
func newLocalMemory(size int) *memory {
	words := make([]uint64, size/8)
	return &memory{bytes: unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size)}
}

// view returns region r of m as a slice of T.
func view[T any](m *memory, r region) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&m.bytes[r.Offset])), r.Len)
}

// endpoints are one side's ends of the rings and slots in the shared memory.
type endpoints[In, Out any] struct {
	in      *ring[In]
	out     *ring[Out]
	calls   *ring[record]
	inSlot  *slot[In]
	outSlot *slot[Out]
	dropped *counter
}

func newEndpoints[In, Out any](m *memory, l layout) endpoints[In, Out] {
	h := &view[header](m, region{Len: 1})[0]
	return endpoints[In, Out]{
		in:      &ring[In]{memory: m, shared: &h.in, values: view[In](m, l.In)},
		out:     &ring[Out]{memory: m, shared: &h.out, values: view[Out](m, l.Out)},
		calls:   &ring[record]{memory: m, shared: &h.calls, values: view[record](m, l.Calls)},
		inSlot:  &slot[In]{memory: m, spare: &h.inSpare, buffers: view[In](m, l.InSlot)},
		outSlot: &slot[Out]{memory: m, spare: &h.outSpare, buffers: view[Out](m, l.OutSlot)},
		dropped: &h.dropped,
	}
}
