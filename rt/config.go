package rt

import (
	"fmt"
	"slices"
	"time"
)

// A Policy is a scheduling policy, named as chrt names it.
type Policy string

// The policies that a [Config] can ask for. [Settings] may also show "batch",
// "idle", "deadline" or "ext".
const (
	Other Policy = "other" // SCHED_OTHER, the policy of ordinary tasks
	FIFO  Policy = "fifo"  // SCHED_FIFO
	RR    Policy = "rr"    // SCHED_RR
)

// RealTime reports whether the policy runs ahead of all ordinary tasks.
func (p Policy) RealTime() bool { return p == FIFO || p == RR || p == "deadline" }

// A Config holds the settings that [LockThread] applies to a thread. The zero value needs no privilege: it requests the minimum
// timer slack and a short scheduler slice, and changes nothing else.
type Config struct {
	// Priority is the real-time priority. A value from 1 to 99 selects SCHED_FIFO; 0 leaves the policy alone.
	Priority int
	// Policy is optional. RR selects SCHED_RR in place of SCHED_FIFO. Other selects SCHED_OTHER in place
	// of the policy that the thread inherited.
	Policy Policy
	// CPUs are the CPUs to which the thread is pinned. An empty set does not pin the thread.
	CPUs CPUSet
	// Exclusive keeps the process's other threads off the thread's CPUs. It also raises GOMAXPROCS by 16, so that the thread finds a
	// free P (one of the runtime's GOMAXPROCS slots for running Go code) when it wakes.
	//
	// If CPUs is empty, the thread gets the last CPU that is not yet exclusive. If only one such CPU is left, the thread shares the
	// process's last CPU instead. It is an error to leave the rest of the program no CPU.
	//
	// A child process that is started before the undo inherits the narrowed affinity, and keeps it. The runtime does not adjust
	// GOMAXPROCS by itself until the undo.
	Exclusive bool
	// Slack is the timer slack: how late the kernel may end a sleep to save power. 0 means 1 ns.
	// Real-time policies have no slack.
	Slack time.Duration
	// Slice is the scheduler's time slice under SCHED_OTHER, where a short slice lets a
	// waking thread preempt others sooner. 0 means 100 µs, and a negative value leaves
	// the slice unchanged. Linux before 6.12 ignores Slice.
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
	TID      int // the kernel's thread ID
	Policy   Policy
	Priority int // the real-time priority; 0 unless Policy is FIFO or RR
	Nice     int
	CPUs     CPUSet        // the CPUs on which the thread may run
	Slack    time.Duration // the timer slack
	Slice    time.Duration // the scheduler slice; 0 if the kernel or the policy has none
}
