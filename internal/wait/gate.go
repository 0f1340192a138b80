package wait

import "sync/atomic"

// A Gate is a flag on which one thread blocks until another opens it. The zero value is shut.
type Gate struct {
	open uint32 // the futex word: 1 if the gate is open, 0 if it is shut
}

// IsOpen reports whether Open was called since the last Shut.
//
//go:nosplit
//go:norace
func (g *Gate) IsOpen() bool { return atomic.LoadUint32(&g.open) != 0 }

// Shut closes the gate. Check the awaited condition after Shut, never before, or an Open in between is lost.
//
//go:nosplit
//go:norace
func (g *Gate) Shut() { atomic.StoreUint32(&g.open, 0) }
