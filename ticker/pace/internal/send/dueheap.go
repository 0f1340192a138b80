package send

// A dueHeap is a binary min-heap of messages, ordered by their send time, and then by the order in which they were added. It names
// each message by its slot, which is its index in Sender.slots. The sending thread uses the heap in syscall state, so the heap
// holds no pointers to messages, and never grows.
type dueHeap struct {
	entries []heapEntry
	indexes []uint32 // for each slot, the index of its entry in entries, or none once it was removed
	size    uint32   // how many of entries are in use
	lastSeq uint64   // the seq of the entry that was added last
}

type heapEntry struct {
	at   int64  // when to send the message: Message.at
	seq  uint64 // rises with each add, to order entries with the same time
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

// dueBy reports whether a message is due at time t or earlier.
//
//go:nosplit
//go:norace
func (h *dueHeap) dueBy(t int64) bool { return h.size > 0 && h.entries[0].at <= t }

// severalDueBy reports whether two or more messages are due at time t or earlier.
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

// sift puts e into the heap. It starts at the vacant index hole, and moves up or down to where e belongs.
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
