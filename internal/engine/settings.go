package engine

import "sync/atomic"

// checkEvery is the longest that a busy thread goes without a look at its settings, in ns.
// A look is three system calls, so this costs under a thousandth of a CPU.
const checkEvery = 1_000_000

// ThreadSettings are what others can change about a thread while it runs.
type ThreadSettings struct {
	CPU      int32 // where it runs; None unless it is pinned
	Policy   uint32
	Priority uint32
	Nice     int32
	Slack    int64 // None unless it is pinned
}

// A SettingsCheck notices when a thread is moved or rescheduled from outside: by taskset,
// chrt or renice, by its cpuset, or by its CPU going offline. The thread asks the kernel
// itself, after a cycle, so that nobody has to interrupt its CPU.
type SettingsCheck struct {
	Before ThreadSettings
	// Valid once Changed: the new settings, and the start of the cycle that found them.
	After ThreadSettings
	At    int64

	pinned  bool
	next    int64 // when to look again
	worst   int64 // the worst latency so far
	changed uint32
	scratch settingsScratch
}

// Reset takes the calling thread's settings as those that must hold. It comes before Holds.
func (c *SettingsCheck) Reset(pinned bool) {
	c.pinned = pinned
	c.scratch.read(&c.Before, pinned)
}

// Holds reports whether the cycle that has just ended still had the settings. Once false, it stays so.
// It always looks after a new worst latency, so that no maximum comes from another CPU or policy.
//
//go:nosplit
//go:norace
func (c *SettingsCheck) Holds(s *Sample) bool {
	if atomic.LoadUint32(&c.changed) != 0 {
		return false
	}
	if s.Start < c.next && s.Late <= c.worst {
		return true
	}
	c.next = s.Start + checkEvery
	c.worst = max(c.worst, s.Late)
	c.scratch.read(&c.After, c.pinned)
	// Comparing the structs would call the runtime.
	a, b := &c.After, &c.Before
	if a.CPU == b.CPU && a.Policy == b.Policy && a.Priority == b.Priority && a.Nice == b.Nice && a.Slack == b.Slack {
		return true
	}
	c.At = s.Start
	atomic.StoreUint32(&c.changed, 1)
	return false
}

// Changed reports whether the settings have changed. Any goroutine may call it.
func (c *SettingsCheck) Changed() bool { return atomic.LoadUint32(&c.changed) != 0 }

// Adopt takes over the change that a check in another process has found.
func (c *SettingsCheck) Adopt(before, after ThreadSettings, at int64) {
	c.Before = before
	c.After = after
	c.At = at
	atomic.StoreUint32(&c.changed, 1)
}
