package machine

import "time"

// Usage is what a thread has consumed since it began.
type Usage struct {
	CPU, User, System time.Duration

	Voluntary, Involuntary int64 // context switches
	Minor, Major           int64 // page faults
	Migrations             int64 // -1 if the kernel does not say
}
