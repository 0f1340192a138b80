package sample

import "sync/atomic"

// A BreakTrigger records the first cycle, on any thread, that is later than Limit, as cyclictest's --breaktrace does.
// The late thread itself marks and stops ftrace, before the cause is overwritten in the buffer.
type BreakTrigger struct {
	Limit int64 // the highest latency that does not fire the trigger, in ns
	// Marker and Switch are file descriptors of ftrace's trace_marker and tracing_on. If Marker is 0, the trace is left alone.
	Marker, Switch uintptr
	Mark           []byte // the text to write to trace_marker

	// These fields are valid once Fired reports true.
	Late int64 // the latency of the cycle that fired the trigger, in ns
	ID   int   // the id that the cycle's thread passed to Check

	from  int64   // deadlines before this time are ignored
	state uint32  // one of the constants below
	off   [1]byte // the "0" to write to tracing_on
}

const (
	unarmed uint32 = iota
	armed
	firing // one thread is filling in Late and ID
	fired
)

// Arm makes Check apply to deadlines at or after the time from.
func (t *BreakTrigger) Arm(from int64) {
	t.from = from
	t.off[0] = '0'
	atomic.StoreUint32(&t.state, armed)
}

// Fired reports whether a cycle was too late.
func (t *BreakTrigger) Fired() bool { return atomic.LoadUint32(&t.state) == fired }

// Check fires the trigger if the cycle s is later than Limit. id identifies the calling thread.
//
//go:nosplit
//go:norace
func (t *BreakTrigger) Check(s *Sample, id int) {
	if s.Late <= t.Limit || atomic.LoadUint32(&t.state) != armed || s.Start-s.Late < t.from {
		return
	}
	if !atomic.CompareAndSwapUint32(&t.state, armed, firing) {
		return // another thread was first
	}
	if t.Marker != 0 { // mark first: the kernel accepts no mark while tracing is off
		rawWrite(t.Marker, t.Mark)
		rawWrite(t.Switch, t.off[:])
	}
	t.Late = s.Late
	t.ID = id
	atomic.StoreUint32(&t.state, fired)
}
