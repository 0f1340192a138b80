package record

import (
	"reflect"
	"sync"
	"time"

	"github.com/takt/takt/ticker"
)

// A startTime is the first deadline of any task of a set. It has a lock of its
// own, so that a first call never waits for a snapshot.
type startTime struct {
	mu    sync.Mutex
	clock ticker.Clock // nil until the first call
	at    int64        // on that clock
	wall  time.Time
}

// join returns the time, on clock, from which a task's times count. first is the task's first deadline, and ago is how long ago that
// deadline was. The first task to join sets the start for all tasks on the same clock.
func (o *startTime) join(clock ticker.Clock, first int64, ago time.Duration) int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.clock == nil {
		o.clock = clock
		o.at = first
		o.wall = time.Now().Add(-ago)
	}
	if sameClock(clock, o.clock) {
		return o.at
	}
	return first
}

func sameClock(a, b ticker.Clock) bool { return reflect.TypeOf(a).Comparable() && a == b }

// Start returns the first deadline of any task, in UTC. It is zero until the first call.
func (s *Set) Start() time.Time {
	s.start.mu.Lock()
	defer s.start.mu.Unlock()
	return s.start.wall.UTC()
}
