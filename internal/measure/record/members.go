package record

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/ticker"
)

// A member is what a group knows of one task. There may be a million, so it is kept to 64 bytes.
type member struct {
	handle atomic.Pointer[ticker.Handle] // nil until its first call
	next   *member                       // in the list of members

	n, per, due atomic.Int64 // the rate and the deadline of its newest call

	settings threadSettings // only its own calls write these
}

// noHandle stands for the handle of a call that no loop has made.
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

// members lists a group's periodic tasks. Any call may use add, without a lock. Only the goroutine that has set busy may use the other
// methods.
type members struct {
	newest atomic.Pointer[member]
	swept  *member // where the last sweep stopped; nil at the end of the list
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
