//go:build !linux

package machine

import "time"

// ThreadUsage needs Linux, as measuring does.
func ThreadUsage() Usage { return Usage{} }

// ProcessCPU needs Linux, as measuring does.
func ProcessCPU() time.Duration { return 0 }

// ThreadScheduling needs Linux.
func ThreadScheduling() Scheduling { return Scheduling{Policy: Unknown, CPU: -1} }
