//go:build !linux

package machine

import "github.com/takt/takt/rt"

// Scheduling needs Linux.
type Scheduling struct {
	Policy, Priority uint32
	Nice             int32
	CPUs             rt.CPUSet
}

// SchedulingOf needs Linux.
func SchedulingOf(int) (s Scheduling, ok bool) { return s, false }
