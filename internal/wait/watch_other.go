//go:build !linux

package wait

import (
	"errors"
	"syscall"
)

// A Watch needs Linux.
type Watch struct{}

// NewWatch needs Linux.
func NewWatch(syscall.Conn) (*Watch, error) { return nil, errors.ErrUnsupported }

// Closed needs Linux.
func (*Watch) Closed() bool { return true }

// ID needs Linux.
func (*Watch) ID() int32 { return 0 }

// Inspect needs Linux.
func (*Watch) Inspect() (open, readable bool) { return false, false }

// Rearm needs Linux.
func (*Watch) Rearm() (open bool) { return false }

// Pending needs Linux.
func (*Watch) Pending() bool { return false }

// Served needs Linux.
func (*Watch) Served() {}

// Write needs Linux.
func (*Watch) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

// Add needs Linux.
func (*Waiter) Add(*Watch) error { return errors.ErrUnsupported }

// Remove needs Linux.
func (*Waiter) Remove(*Watch) {}

// NextReady needs Linux.
func (*Waiter) NextReady() int32 { return 0 }
