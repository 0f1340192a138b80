package record

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/ticker"
)

// A member holds a [Group]'s state for one of its tasks. A group may have a million tasks, so a member is kept to 64 bytes.
type member struct {
	handle atomic.Pointer[ticker.Handle] // the handle from the task's first call; nil until that call
	next   *member                       // the next older member in the list

	n, per atomic.Int64 // the N and Per of the newest call's ticker.Rate
	due    atomic.Int64 // the newest call's deadline, in ns on the group's clock

	settings threadSettings // written only by the task's own calls
}

// noHandle is stored in member.handle if the task was called directly, without a loop, and so has no handle.
var noHandle = new(ticker.Handle)

func (m *member) rate() ticker.Rate {
	return ticker.Rate{N: m.n.Load(), Per: time.Duration(m.per.Load())}
}

// noteCall stores the rate and the deadline of a call. It reports whether it is time to check the thread's settings again.
func (m *member) noteCall(rate ticker.Rate, due int64) (check bool) {
	if rate != m.rate() {
		m.per.Store(int64(rate.Per))
		m.n.Store(rate.N)
	}
	const every = int64(taskCheckEvery)
	return m.due.Swap(due)/every != due/every
}

// loopHandle returns the task's handle, or nil if no loop calls it.
func (m *member) loopHandle() *ticker.Handle {
	h := m.handle.Load()
	if h == noHandle {
		return nil
	}
	return h
}

// overdue returns how long the task's oldest unserved deadline has waited.
func (m *member) overdue() int64 {
	h := m.loopHandle()
	if h == nil {
		return 0
	}
	return int64(h.Overdue())
}

// members is a linked list of a group's periodic tasks, newest first. Any goroutine may call add, without a lock. Only the
// goroutine that has set recording.busy may call the other methods.
type members struct {
	newest atomic.Pointer[member]
	swept  *member // the last member that sweep checked and kept; nil if the next sweep starts at the head
}

func (ms *members) add(m *member) {
	m.next = ms.newest.Load()
	for !ms.newest.CompareAndSwap(m.next, m) {
		m.next = ms.newest.Load()
	}
}

func (ms *members) all(yield func(*member) bool) {
	for m := ms.newest.Load(); m != nil && yield(m); {
		m = m.next
	}
}

// sweep continues from where the last sweep stopped, for at most steps members. It removes the members that have ended, and passes them to
// onRemove.
func (ms *members) sweep(steps int, onRemove func(*member)) {
	for range steps {
		m := ms.newest.Load()
		if ms.swept != nil {
			m = ms.swept.next
		}
		switch {
		case m == nil:
			ms.swept = nil
			return
		case !m.handle.Load().Ended():
			ms.swept = m
		case ms.unlink(m):
			onRemove(m)
		}
	}
}

// unlink removes m, the member that follows ms.swept. It reports false if m was the head of the list and another member has just been
// added.
func (ms *members) unlink(m *member) bool {
	if ms.swept != nil {
		ms.swept.next = m.next
	} else if !ms.newest.CompareAndSwap(m, m.next) {
		return false
	}
	m.next = nil
	return true
}
