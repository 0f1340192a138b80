package sample

import "sync/atomic"

// A BreakTrigger records the first cycle, on any thread, that is later than Limit, as cyclictest's --breaktrace does.
// The late thread itself marks and stops ftrace, before the cause is overwritten in the buffer.
type BreakTrigger struct {
	Limit int64
	// Descriptors of trace_marker and tracing_on; 0 leaves the trace alone.
	Marker, Switch uintptr
	Mark           []byte

	// Valid once Fired: the cycle, and the id of its thread.
	Late int64
	ID   int

	from  int64
	state uint32
	off   [1]byte
}

const (
	unarmed uint32 = iota
	armed
	tripping
	tripped
)

// Arm makes Check apply to deadlines at or after the time from.
func (t *BreakTrigger) Arm(from int64) {
	t.from = from
	t.off[0] = '0'
	atomic.StoreUint32(&t.state, armed)
}

// Fired reports whether a cycle was too late.
func (t *BreakTrigger) Fired() bool { return atomic.LoadUint32(&t.state) == tripped }

// Check tests the cycle s against Limit. id identifies the calling thread.
//
//go:nosplit
//go:norace
func (t *BreakTrigger) Check(s *Sample, id int) {
	if s.Late <= t.Limit || atomic.LoadUint32(&t.state) != armed || s.Start-s.Late < t.from {
		return
	}
	if !atomic.CompareAndSwapUint32(&t.state, armed, tripping) {
		return // another thread was first
	}
	if t.Marker != 0 { // in this order: the kernel takes no mark while tracing is off
		rawWrite(t.Marker, t.Mark)
		rawWrite(t.Switch, t.off[:])
	}
	t.Late = s.Late
	t.ID = id
	atomic.StoreUint32(&t.state, tripped)
}
