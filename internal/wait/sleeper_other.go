//go:build !linux

package wait

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/nosplit"
)

// A Sleeper is a wait on Go's timers that another goroutine can interrupt.
type Sleeper struct {
	Wall bool // has an effect only on Linux

	state  uint32
	wakeup chan struct{}
	timer  *time.Timer
}

// Bind prepares the Sleeper. Call it before the other methods.
func (s *Sleeper) Bind() { s.wakeup, s.timer = make(chan struct{}, 1), time.NewTimer(0) }

// Now reads the clock.
func (*Sleeper) Now() int64 { return nosplit.Now() }

// Sleep waits until t, or until Wake is called, and returns the time at which the sleep ended.
func (s *Sleeper) Sleep(t int64) int64 {
	for nosplit.Now() < t && atomic.CompareAndSwapUint32(&s.state, running, sleeping) {
		s.timer.Reset(time.Duration(t - nosplit.Now()))
		select {
		case <-s.timer.C:
		case <-s.wakeup:
		}
		atomic.CompareAndSwapUint32(&s.state, sleeping, running)
	}
	return nosplit.Now()
}

func (s *Sleeper) wake() (was uint32) {
	was = atomic.SwapUint32(&s.state, woken)
	if was == sleeping {
		select {
		case s.wakeup <- struct{}{}:
		default:
		}
	}
	return was
}
