package watch

import "github.com/takt/takt/internal/measure/trace"

// A cpu tracks which task and which timer callback are running on one CPU, so that a wake-up can be attributed to the timer that
// caused it.
type cpu struct {
	task trace.Task // the task that has the CPU
	tid  int32      // that task's TID in the watching process's PID namespace; 0 if it is unknown

	// A timer callback that runs in a task can be preempted, or interrupted by another timer's callback. So both kinds are tracked.
	inInterrupt bool   // a timer callback is running in an interrupt
	direct      *timer // the timer whose callback runs in an interrupt; nil if it is not the program's
	deferred    *timer // the timer whose callback runs in a task; nil if it is not the program's
	timerTask   int32  // the TID of the task that runs deferred's callback
}

// beginExpiry records that tm's callback is about to run, in a task if deferred is set. tm is nil unless the timer is a timerfd or a
// POSIX timer of the program.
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

// expiring returns the program's timer whose callback is running on the CPU, or nil.
func (c *cpu) expiring() *timer {
	switch {
	case c.inInterrupt:
		return c.direct
	case c.task.TID == c.timerTask:
		return c.deferred
	}
	return nil
}
