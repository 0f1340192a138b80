package wait

import "sync/atomic"

// The values of [Sleeper].state, which says what the Sleeper's thread is doing.
const (
	running  uint32 = iota // the thread is not blocked
	woken                  // Wake was called; the thread will not sleep until Rearm
	sleeping               // the thread is in clock_nanosleep
	polling                // the thread is in the epoll wait of a [poller]
)

// Wake ends the current sleep or spin, and all later ones until Rearm. Any goroutine may call it.
func (s *Sleeper) Wake() { s.wake() }

// Woken reports whether Wake was called since the last Rearm.
//
//go:nosplit
//go:norace
func (s *Sleeper) Woken() bool { return atomic.LoadUint32(&s.state) == woken }

// Rearm clears the effect of Wake. Check for work after Rearm, never before, or a Wake in between is lost.
//
//go:nosplit
//go:norace
func (s *Sleeper) Rearm() {
	if s.Woken() {
		atomic.StoreUint32(&s.state, running)
	}
}

// Spin busy-waits until due, or until Wake is called, and returns its last reading of the clock. now is the current time.
//
//go:nosplit
//go:norace
func (s *Sleeper) Spin(now, due int64) int64 {
	for now < due && !s.Woken() {
		now = s.Now()
	}
	return now
}
