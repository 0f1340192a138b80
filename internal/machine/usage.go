package machine

import (
	"time"

	"github.com/takt/takt/rt"
)

// Usage is what a thread has consumed since it began.
type Usage struct {
	CPU, User, System time.Duration

	Voluntary, Involuntary int64 // context switches
	Minor, Major           int64 // page faults
	Migrations             int64 // -1 if the kernel does not say
}

// Scheduling is how a thread is scheduled.
type Scheduling struct {
	Policy   rt.Policy // Unknown unless other, fifo or rr
	Priority int
	CPU      int // -1 unless it is pinned to one
}
