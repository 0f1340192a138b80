package send

import "github.com/takt/takt/internal/sched"

const (
	contentionWindow = 1 << 22 // ns, about 4 ms: how often the run-queue time is read, which costs a system call
	contentionHold   = 1 << 28 // ns, about 270 ms: how long the CPU counts as contended once it was found so
)

// A contentionMonitor tells an ordinary thread when it competes for its CPU. The kernel lets an ordinary thread preempt others
// only while it has used less than its share, so busy-waiting on a contended CPU delays the thread by whole milliseconds.
type contentionMonitor struct {
	runQueue       sched.RunQueue
	readAt         int64 // when the run-queue time was last read
	waited         int64 // the run-queue time at readAt
	contendedUntil int64 // the CPU counts as contended until this time
}

// isContended reports whether the thread has lately spent over an eighth of its time waiting for a CPU.
//
//go:nosplit
//go:norace
func (c *contentionMonitor) isContended(now int64) bool {
	if now-c.readAt >= contentionWindow {
		waited := c.runQueue.Waited()
		if c.readAt != 0 && (waited-c.waited)*8 > max(now-c.readAt, 2*contentionWindow) {
			c.contendedUntil = now + contentionHold
		}
		c.readAt = now
		c.waited = waited
	}
	return now < c.contendedUntil
}
