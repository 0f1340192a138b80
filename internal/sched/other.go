//go:build !linux

package sched

// A RunQueue needs Linux.
type RunQueue struct{}

// Open needs Linux.
func (*RunQueue) Open() {}

// Close needs Linux.
func (*RunQueue) Close() {}

// Waited needs Linux.
func (*RunQueue) Waited() int64 { return None }

// ReadPolicy needs Linux.
func (s *Settings) ReadPolicy() { s.Policy = NoPolicy }

// ReadRunning needs Linux.
func (*Settings) ReadRunning() {}

// ReadPin needs Linux.
func (s *Settings) ReadPin() (allowed bool) {
	s.CPU = None
	return true
}

// ReadOther needs Linux.
func (*Settings) ReadOther(int) (ok bool) { return false }

// RaisePriority needs Linux.
func RaisePriority() (undo func()) { return func() {} }

// RaiseAllPriorities needs Linux.
func RaiseAllPriorities() (undo func()) { return func() {} }
