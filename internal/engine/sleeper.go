package engine

import "sync/atomic"

// What a sleeper's thread is doing.
const (
	running  uint32 = iota
	woken           // wake was called; the thread will not sleep until rearm
	sleeping        // in clock_nanosleep
	polling         // in epoll
)

// isWoken reports whether Wake was called since the last rearm.
//
//go:nosplit
//go:norace
func (s *sleeper) isWoken() bool { return atomic.LoadUint32(&s.state) == woken }

// rearm forgets earlier wakes. Look for their reasons after it, never before.
//
//go:nosplit
//go:norace
func (s *sleeper) rearm() {
	if s.isWoken() {
		atomic.StoreUint32(&s.state, running)
	}
}

// spin polls the clock until due, or until woken, and returns its last reading.
//
//go:nosplit
//go:norace
func (s *sleeper) spin(now, due int64) int64 {
	for now < due && !s.isWoken() {
		now = s.now()
	}
	return now
}
