package send

// A dueHeap is a binary heap of messages by time, and then by order of arrival. It belongs to the
// sending thread, so it holds slot numbers and no pointers, and never grows.
type dueHeap struct {
	entries []heapEntry
	indexes []uint32 // by slot: the index of its entry, or none
	size    uint32
	lastSeq uint64
}

type heapEntry struct {
	at   int64
	seq  uint64
	slot uint32
}

// none stands for no slot, and for no index.
const none = ^uint32(0)

func newDueHeap(slots int) dueHeap {
	return dueHeap{entries: make([]heapEntry, slots), indexes: make([]uint32, slots)}
}

//go:nosplit
//go:norace
func (e *heapEntry) before(other *heapEntry) bool {
	return e.at < other.at || (e.at == other.at && e.seq < other.seq)
}

// dueBy reports whether there is a message for time t or earlier.
//
//go:nosplit
//go:norace
func (h *dueHeap) dueBy(t int64) bool { return h.size > 0 && h.entries[0].at <= t }

// severalDueBy reports whether there are two or more messages for time t or earlier.
//
//go:nosplit
//go:norace
func (h *dueHeap) severalDueBy(t int64) bool {
	return (h.size > 1 && h.entries[1].at <= t) || (h.size > 2 && h.entries[2].at <= t)
}

//go:nosplit
//go:norace
func (h *dueHeap) add(slot uint32, at int64) {
	h.lastSeq++
	h.size++
	h.sift(h.size-1, heapEntry{at: at, seq: h.lastSeq, slot: slot})
}

// remove takes slot out of the heap. It does nothing if slot was removed already.
//
//go:nosplit
//go:norace
func (h *dueHeap) remove(slot uint32) {
	index := h.indexes[slot]
	if index == none {
		return
	}
	h.indexes[slot] = none
	h.size--
	if index < h.size {
		h.sift(index, h.entries[h.size])
	}
}

// sift moves the vacant index hole up or down to where e belongs, and puts e there.
//
//go:nosplit
//go:norace
func (h *dueHeap) sift(hole uint32, e heapEntry) {
	for {
		next := (hole - 1) >> 1 // the parent
		if hole == 0 || !e.before(&h.entries[next]) {
			next = 2*hole + 1 // the earlier child
			if next+1 < h.size && h.entries[next+1].before(&h.entries[next]) {
				next++
			}
			if next >= h.size || !h.entries[next].before(&e) {
				break
			}
		}
		h.entries[hole] = h.entries[next]
		h.indexes[h.entries[hole].slot] = hole
		hole = next
	}
	h.entries[hole] = e
	h.indexes[e.slot] = hole
}
