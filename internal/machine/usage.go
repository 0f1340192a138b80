package machine

import "time"

// Usage is what a thread has consumed since it began.
type Usage struct {
	CPU, User, System time.Duration

	Voluntary, Involuntary int64 // context switches
	Minor, Major           int64 // page faults
	Migrations             int64 // -1 if the kernel does not say
}

// Since returns what has been consumed between the readings earlier and u.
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
