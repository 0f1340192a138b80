package sched

import "math"

// Settings are what others can change about a thread while it runs: with taskset, chrt or
// renice, through its cpuset, or by taking its CPU offline.
//
// A system call can cost a microsecond, so each Read method fills in only some of the fields.
// Settings hold no pointers, and can be shared with another process.
type Settings struct {
	Policy   uint32 // one of the kernel's SCHED_ constants, or NoPolicy
	Priority uint32
	Nice     int32
	CPU      int32 // None unless the thread is pinned
	Slack    int64 // the timer slack in ns, or None
}

// NoPolicy is the policy of a thread whose policy is unknown.
const NoPolicy = math.MaxUint32

// Unread returns settings of which nothing is known yet.
func Unread() Settings { return Settings{Policy: NoPolicy, CPU: None, Slack: None} }

// A Change is the set of ways in which a thread's settings differ from earlier ones. Zero is none.
type Change uint8

// The kinds of Change.
const (
	Moved        Change = 1 << iota // its CPU
	Rescheduled                     // its policy or priority
	Reniced                         // its nice value
	SlackChanged                    // its timer slack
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
