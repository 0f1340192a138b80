package rt

import (
	"fmt"
	"slices"
	"time"
)

// A Policy is a scheduling policy, by the name that chrt gives it.
type Policy string

// The policies that a [Config] can ask for. [Settings] may also show "batch",
// "idle", "deadline" or "ext".
const (
	Other Policy = "other"
	FIFO  Policy = "fifo"
	RR    Policy = "rr"
)

// RealTime reports whether the policy runs ahead of all ordinary tasks.
func (p Policy) RealTime() bool { return p == FIFO || p == RR || p == "deadline" }

// A Config describes a thread. The zero value needs no privilege: it asks for
// the minimum timer slack and a short scheduler slice, and changes nothing else.
type Config struct {
	// Priority from 1 to 99 selects SCHED_FIFO; 0 leaves the policy alone.
	Priority int
	// Policy RR replaces SCHED_FIFO, and Other drops an inherited policy.
	Policy Policy
	// CPUs pins the thread. Empty pins nothing.
	CPUs CPUSet
	// Exclusive keeps the process's other threads off CPUs, and raises GOMAXPROCS by 16
	// so that the thread finds a free P when it wakes. If CPUs is empty, the thread gets
	// the last CPU that is not yet exclusive; if only one such CPU is left, the thread shares
	// the process's last CPU instead. It is an error to leave the program no CPU.
	//
	// A child process started meanwhile inherits the narrowed affinity and keeps
	// it. The runtime does not adjust GOMAXPROCS by itself until the undo.
	Exclusive bool
	// Slack is how late the kernel may end a sleep to save power; 0 is 1 ns.
	// Real-time policies have no slack.
	Slack time.Duration
	// Slice is the scheduler slice under SCHED_OTHER, where a short slice lets a
	// waking thread preempt others sooner. 0 is 100 µs, and negative leaves it
	// alone. Linux before 6.12 ignores it.
	Slice time.Duration
}

// Validate returns an error if no kernel would accept c.
func (c Config) Validate() error {
	switch {
	case c.Priority < 0 || c.Priority > 99:
		return fmt.Errorf("priority %d is outside 1 to 99", c.Priority)
	case !slices.Contains([]Policy{"", Other, FIFO, RR}, c.Policy):
		return fmt.Errorf("unknown policy %q: use fifo, rr or other", c.Policy)
	case c.Policy == Other && c.Priority > 0:
		return fmt.Errorf("priority %d needs policy fifo or rr, not other", c.Priority)
	case c.Policy.RealTime() && c.Priority == 0:
		return fmt.Errorf("policy %s needs a priority from 1 to 99", c.Policy)
	case c.Slack < 0 || c.Slack > time.Second:
		return fmt.Errorf("timer slack %v is outside 1ns to 1s", c.Slack)
	case slices.ContainsFunc(c.CPUs, func(cpu int) bool { return cpu < 0 || cpu > maxCPU }):
		return fmt.Errorf("CPUs %v: a CPU is a number from 0 to %d", []int(c.CPUs), maxCPU)
	}
	return nil
}

// Settings are a thread's settings as the kernel reports them.
type Settings struct {
	TID      int
	Policy   Policy
	Priority int
	Nice     int
	CPUs     CPUSet
	Slack    time.Duration
	Slice    time.Duration // 0 where the kernel or the policy has none
}
