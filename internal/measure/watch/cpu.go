package watch

import "github.com/takt/takt/internal/measure/trace"

// A cpu is what one CPU is doing.
type cpu struct {
	task trace.Task

	// A timer's function that runs in a task can be preempted, or broken into by that of another timer.
	inInterrupt      bool
	direct, deferred *timer // those two timers, or nil if they are not the program's
	timerTask        int32  // that task
}

// beginExpiry takes a timer whose function is about to run. It is nil unless whoever it wakes has waited for it.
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
