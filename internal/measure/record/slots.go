package record

import (
	"math"
	"sync/atomic"

	"github.com/takt/takt/internal/measure/sample"
)

// Together, a group's initial slots hold 160 ms of samples at 100,000 calls a second.
const (
	initialSlots = 32
	slotRingSize = 512
)

// A slot is used by one call of a [Group] at a time. While the call is under way, a snapshot can read the call from the slot. When
// the call ends, its sample waits in the slot's ring until it is added to the group's figures.
type slot struct {
	newestCall
	user atomic.Pointer[member] // the task whose call is using the slot; nil while the slot is free
	ring *sample.Ring
	next atomic.Pointer[slot]

	collected int64 // how many samples have been popped from ring
}

// A slotList is a linked list of slots. It lets several loops record at once, without waiting for each other. Only the goroutine
// that has set recording.busy may call Pop.
type slotList struct {
	first   *slot
	waiting atomic.Int64 // the number of samples in all the rings

	// The highest latency and the latest end time among the samples popped so far, in ns.
	worst, end int64
}

func (sl *slotList) init() {
	sl.end = math.MinInt64
	for range initialSlots {
		l := newSlot()
		l.next.Store(sl.first)
		sl.first = l
	}
}

func newSlot() *slot { return &slot{ring: sample.NewRing(slotRingSize)} }

// claim returns a slot that is reserved for the task m and has room for a sample. If all slots are in use or full, claim adds a
// slot, so that no sample is lost.
func (sl *slotList) claim(m *member) *slot {
	for l := sl.first; ; l = l.next.Load() {
		if l.user.CompareAndSwap(nil, m) {
			if l.ring.Len() < slotRingSize {
				return l
			}
			l.user.Store(nil)
		}
		if l.next.Load() == nil {
			l.next.CompareAndSwap(nil, newSlot())
		}
	}
}

// release pushes s, the sample of the call that has just ended, into the ring of the slot l, and frees the slot.
func (sl *slotList) release(l *slot, s *sample.Sample) {
	sl.waiting.Add(1)
	l.ring.Push(s)
	l.user.Store(nil)
}

// Len returns how many samples are waiting.
func (sl *slotList) Len() int { return int(sl.waiting.Load()) }

// Size returns how many samples can wait without a new slot.
func (sl *slotList) Size() int { return initialSlots * slotRingSize }

// Pop moves a waiting sample to s. It reports false if there is none.
func (sl *slotList) Pop(s *sample.Sample) bool {
	for l := sl.first; l != nil && sl.Len() > 0; l = l.next.Load() {
		if l.ring.Pop(s) {
			l.collected++
			sl.waiting.Add(-1)
			sl.worst = max(sl.worst, s.Late)
			sl.end = max(sl.end, s.End())
			return true
		}
	}
	return false
}

// underWay returns the task that is using the slot, if its current call is the slot's only call not yet in the figures. Otherwise it
// returns nil.
func (l *slot) underWay() *member {
	if l.calls.Load() != l.collected+1 {
		return nil
	}
	return l.user.Load()
}
