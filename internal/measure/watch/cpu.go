package watch

import "github.com/takt/takt/internal/measure/trace"

// A cpu is what one CPU is doing.
type cpu struct {
	task trace.Task

	// A timer's function that runs in a task can be preempted, or broken into by that of another timer.
	inInterrupt      bool
	direct, deferred uint64 // those two timers, or 0 if they are not the program's
	relay            int32  // that task
}

// beginExpiry takes a timer whose function is about to run. Its address is 0 unless whoever it wakes has waited for it.
func (c *cpu) beginExpiry(address uint64, deferred bool) {
	c.inInterrupt = !deferred
	if deferred {
		c.deferred = address
		c.relay = c.task.TID
	} else {
		c.direct = address
	}
}

func (c *cpu) endExpiry() {
	if !c.inInterrupt {
		c.deferred = 0
	}
	c.inInterrupt = false
}

// expiring returns the timer whose function is running, or 0.
func (c *cpu) expiring() uint64 {
	switch {
	case c.inInterrupt:
		return c.direct
	case c.task.TID == c.relay:
		return c.deferred
	}
	return 0
}
