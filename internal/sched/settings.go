package sched

import "math"

// Settings are the scheduling settings of a thread. Other programs can change them while the thread runs: with taskset,
// chrt or renice, through its cpuset, or by taking its CPU offline.
//
// A system call can cost a microsecond, so each Read method fills in only some of the fields.
// Settings hold no pointers, and can be shared with another process.
type Settings struct {
	Policy   uint32 // one of the kernel's SCHED_ constants, or NoPolicy
	Priority uint32 // the real-time priority; 0 under an ordinary policy
	Nice     int32
	CPU      int32 // the CPU of a pinned thread; None if the thread is not pinned
	Slack    int64 // the timer slack in ns; None if unknown
}

// NoPolicy is the policy of a thread whose policy is unknown.
const NoPolicy = math.MaxUint32

// Unread returns settings of which nothing is known yet.
func Unread() Settings { return Settings{Policy: NoPolicy, CPU: None, Slack: None} }

// A Change is the set of ways in which a thread's settings differ from earlier ones. Zero means no change.
type Change uint8

// The kinds of Change.
const (
	Moved        Change = 1 << iota // the CPU changed
	Rescheduled                     // the policy or the priority changed
	Reniced                         // the nice value changed
	SlackChanged                    // the timer slack changed
)

// Since returns how s differs from before.
//
//go:nosplit
//go:norace
func (s *Settings) Since(before *Settings) (c Change) {
	if s.CPU != before.CPU {
		c |= Moved
	}
	if s.Policy != before.Policy || s.Priority != before.Priority {
		c |= Rescheduled
	}
	if s.Nice != before.Nice {
		c |= Reniced
	}
	if s.Slack != before.Slack {
		c |= SlackChanged
	}
	return c
}

// policyNames are indexed by the kernel's SCHED_ constants.
var policyNames = [...]string{"other", "fifo", "rr", "batch", "unknown", "idle", "deadline", "ext"}

// PolicyName returns the name that chrt gives a policy, or "" for NoPolicy.
func PolicyName(policy uint32) string {
	switch {
	case policy == NoPolicy:
		return ""
	case policy >= uint32(len(policyNames)):
		return "unknown"
	}
	return policyNames[policy]
}
