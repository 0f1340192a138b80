package engine

const (
	crowdWindow = 1 << 22
	crowdPause  = 1 << 28
)

// A crowd tells an ordinary thread when it competes for its CPU. The kernel lets
// such a thread preempt others only while it has used less than its share, so
// spinning then makes it later, by whole milliseconds.
type crowd struct {
	queue        runQueue
	from, waited int64 // at the last look
	until        int64
}

// present reports whether the thread has lately waited for a CPU an eighth of the time.
//
//go:nosplit
//go:norace
func (c *crowd) present(now int64) bool {
	if now-c.from >= crowdWindow {
		waited := c.queue.waited()
		if c.from != 0 && (waited-c.waited)*8 > max(now-c.from, 2*crowdWindow) {
			c.until = now + crowdPause
		}
		c.from, c.waited = now, waited
	}
	return now < c.until
}
