package record

import (
	"reflect"
	"sync"
	"time"

	"github.com/takt/takt/ticker"
)

// A startTime is the start of a recorded run: the first deadline of the first task of a [Set] to be called. It has a lock of its
// own, so that a first call never waits for a snapshot.
type startTime struct {
	mu    sync.Mutex
	clock ticker.Clock // the clock of that first task; nil until the first call
	at    int64        // the start, in ns on clock
	wall  time.Time    // the start on the wall clock
}

// join returns the time, on clock, from which a task's times count. first is the task's first deadline, and ago is how long ago that
// deadline was. The first task to join sets the start for all tasks on the same clock.
func (s *startTime) join(clock ticker.Clock, first int64, ago time.Duration) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clock == nil {
		s.clock = clock
		s.at = first
		s.wall = time.Now().Add(-ago)
	}
	if sameClock(clock, s.clock) {
		return s.at
	}
	return first
}

func sameClock(a, b ticker.Clock) bool { return reflect.TypeOf(a).Comparable() && a == b }

// Start returns the start of the run (see [startTime]), in UTC. It is zero until the first call.
func (s *Set) Start() time.Time {
	s.start.mu.Lock()
	defer s.start.mu.Unlock()
	return s.start.wall.UTC()
}
