package watch

import "github.com/takt/takt/internal/measure/trace"

// A cpu is what one CPU is doing.
type cpu struct {
	task trace.Task

	// A timer's function that runs in a task can be preempted, or interrupted by another timer's function.
	inInterrupt      bool
	direct, deferred *timer // the timers expiring in an interrupt and in a task; nil if not the program's
	timerTask        int32  // the task that runs deferred's function
}

// beginExpiry records that tm's function is about to run, in a task if deferred is set. tm is nil unless it is the program's timerfd or
// POSIX timer.
func (c *cpu) beginExpiry(tm *timer, deferred bool) {
	c.inInterrupt = !deferred
	if deferred {
		c.deferred = tm
		c.timerTask = c.task.TID
	} else {
		c.direct = tm
	}
}

func (c *cpu) endExpiry() {
	if !c.inInterrupt {
		c.deferred = nil
	}
	c.inInterrupt = false
}

// expiring returns the timer whose function is running, or nil.
func (c *cpu) expiring() *timer {
	switch {
	case c.inInterrupt:
		return c.direct
	case c.task.TID == c.timerTask:
		return c.deferred
	}
	return nil
}
