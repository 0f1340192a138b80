package record

import (
	"math"
	"sync/atomic"

	"github.com/takt/takt/internal/measure/sample"
)

// Together, a group's first slots hold 160 ms of samples at 100,000 calls a second.
const (
	initialSlots = 32
	slotRingSize = 512
)

// A slot is used by one call of a group at a time. It shows that call while it is under way, and then carries its sample.
type slot struct {
	newestCall
	user atomic.Pointer[member] // nil while it is free
	ring *sample.Ring
	next atomic.Pointer[slot]

	collected int64 // samples taken from the ring
}

// A slotList lets several loops record at once, without waiting for each other. Only the goroutine that has set busy takes samples out.
type slotList struct {
	first   *slot
	waiting atomic.Int64 // samples in all the rings

	// The highest latency and the latest end among the samples taken out.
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

// claim reserves for m a slot with room for a sample. If all slots are in use or full, claim adds a slot, so that no sample is lost.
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

// release ends the use of a slot, with the call's sample.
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
