package sample

import (
	"sync/atomic"

	"github.com/takt/takt/internal/sched"
)

// checkEvery is the maximum time, in ns, between two readings of a busy thread's settings. A reading is three system calls, so this
// costs under a thousandth of a CPU.
const checkEvery = 1_000_000

// A SettingsCheck detects, after a cycle, that something else has changed the thread's CPU or scheduling settings.
type SettingsCheck struct {
	Before sched.Settings // the expected settings
	// After and At are valid once Changed reports true.
	After sched.Settings // the new settings
	At    int64          // the start of the cycle that found the change

	pinned  bool   // the thread's CPU is checked too
	next    int64  // when to read the settings again
	worst   int64  // the worst latency so far, in ns
	changed uint32 // 1 once a change has been found
}

// Reset records the calling thread's settings as the expected ones, and its CPU too if pinned is true. Call it before Unchanged.
func (c *SettingsCheck) Reset(pinned bool) {
	c.pinned = pinned
	c.Before = sched.Unread()
	c.Before.ReadPolicy()
	if pinned {
		c.Before.ReadRunning()
	}
	c.After = c.Before
}

// Unchanged reports whether the thread still had the expected settings in s, the cycle that has just ended. After it has reported false
// once, it always does. It always reads the settings after a new worst latency, so that no maximum comes from another CPU or policy.
//
//go:nosplit
//go:norace
func (c *SettingsCheck) Unchanged(s *Sample) bool {
	if atomic.LoadUint32(&c.changed) != 0 {
		return false
	}
	if s.Start < c.next && s.Late <= c.worst {
		return true
	}
	c.next = s.Start + checkEvery
	c.worst = max(c.worst, s.Late)
	c.After.ReadPolicy()
	if c.pinned {
		c.After.ReadRunning()
	}
	if c.After.Since(&c.Before) == 0 {
		return true
	}
	c.At = s.Start
	atomic.StoreUint32(&c.changed, 1)
	return false
}

// Changed reports whether the settings have changed. Any goroutine may call it.
func (c *SettingsCheck) Changed() bool { return atomic.LoadUint32(&c.changed) != 0 }

// Adopt records a change from before to after, which another thread or process found at the time at.
func (c *SettingsCheck) Adopt(before, after sched.Settings, at int64) {
	c.Before = before
	c.After = after
	c.At = at
	atomic.StoreUint32(&c.changed, 1)
}
