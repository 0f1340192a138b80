package machine

import "time"

// Usage is what a thread has consumed since it began.
type Usage struct {
	CPU, User, System time.Duration
}
