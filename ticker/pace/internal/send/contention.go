package send

import "github.com/takt/takt/internal/sched"

const (
	contentionWindow = 1 << 22 // ns, about 4 ms: how often the run-queue time is read, which costs a system call
	contentionHold   = 1 << 28 // ns, about 270 ms: how long the CPU counts as contended after contention was last seen
)

// A contentionMonitor tells a thread without a real-time policy whether it competes for its CPU. It does so from the thread's
// run-queue time: the time spent runnable but not running.
//
// The kernel lets such a thread preempt others only while the thread has used less than its fair share of the CPU. So busy-waiting
// on a contended CPU delays the thread by whole milliseconds.
type contentionMonitor struct {
	runQueue       sched.RunQueue
	readAt         int64 // when the run-queue time was last read
	waited         int64 // the thread's total run-queue time at readAt, in nanoseconds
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
