package machine

import "time"

// Usage holds a thread's CPU time and event counts since the thread started.
type Usage struct {
	CPU, User, System time.Duration // the total CPU time, and the time in user mode and in the kernel

	Voluntary, Involuntary int64 // the numbers of context switches
	Minor, Major           int64 // the numbers of page faults
	Migrations             int64 // the number of moves between CPUs; -1 if the kernel does not report it
}

// Since returns the usage between the readings earlier and u.
func (u Usage) Since(earlier Usage) Usage {
	u.CPU -= earlier.CPU
	u.User -= earlier.User
	u.System -= earlier.System
	u.Voluntary -= earlier.Voluntary
	u.Involuntary -= earlier.Involuntary
	u.Minor -= earlier.Minor
	u.Major -= earlier.Major
	if u.Migrations < 0 || earlier.Migrations < 0 {
		u.Migrations = -1
	} else {
		u.Migrations -= earlier.Migrations
	}
	return u
}
