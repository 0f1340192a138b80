//go:build !linux

package wait

import "time"

// armPollerTimer needs Linux.
func armPollerTimer(time.Duration) {}
