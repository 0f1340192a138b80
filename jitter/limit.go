package jitter

import "github.com/takt/takt/internal/result"

// ParseLimit reads a limit, which is inclusive:
//
//	max=50us  mean=10us  p99.9=20us    on latency
//	wake.max=50us  finish.p99=20us     on wake, work or finish
//	missed=0  missed=0.1%              on missed deadlines
//	hardware.max=10us                  on the gaps of a poll in which the kernel did nothing
//	duration=12h                       the least length of the run
//
// In a result that was read from cyclictest, rtla timerlat or hwlatdetect, a limit on latency judges that tool's own figure.
func ParseLimit(s string) (Limit, error) { return result.ParseLimit(s) }
