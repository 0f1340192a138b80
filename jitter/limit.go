package jitter

import "github.com/takt/takt/internal/result"

// ParseLimit parses a limit. A figure that equals its limit passes. The forms are:
//
//	max=50us  mean=10us  p99.9=20us    on latency
//	wake.max=50us  finish.p99=20us     on wake, work or finish
//	interval.max=2ms                   on the time from the start of a watched thread's cycle to that of the next
//	missed=0  missed=0.1%              on missed deadlines
//	overruns=0  overruns=1%            on cycles whose work ended after the next deadline
//	hardware.max=10us                  on the gaps of a poll in which the kernel did nothing
//	duration=12h                       the minimum length of the run
//	servo:max=200us                    on the threads called servo
//
// A limit without a name holds for every thread. A name is a [Thread]'s Name, or a watched thread's kernel name or TID.
// If no thread has that name, [Start] fails or, if the names are not known before the run, the result is incomplete.
//
// In a result that was read from cyclictest, rtla timerlat or hwlatdetect, a limit on latency judges that tool's own figure.
func ParseLimit(s string) (Limit, error) { return result.ParseLimit(s) }
