package dropin

import (
	"time"

	"github.com/takt/takt/rt"
)

// What a reader of cyclictest's files must know of them.
const (
	MaxThreads  = maxThreads
	MaxBuckets  = maxBuckets
	TotalDigits = totalDigits // the width of a figure in the line "# Total"
)

// A Request is what the command line in a saved file asked for.
type Request struct {
	Threads    []ThreadRequest
	Loops      int64         // 0 if not given
	Duration   time.Duration // 0 if not given
	BreakAbove time.Duration // 0 if not given
}

// A ThreadRequest is what a command line asked of one thread.
type ThreadRequest struct {
	Policy   rt.Policy
	Priority int
	Interval time.Duration
}

// ReadRequest reads the command line of a run that had so many threads. It passes
// over the flags that Parse would refuse, since cyclictest itself accepted them.
func ReadRequest(args []string, threads int) Request {
	o, _ := read(args)
	o.affinity = nil
	o.smp = false
	o.threads = int64(threads)
	request := Request{Loops: o.loops, Duration: o.duration, BreakAbove: time.Duration(o.breakAt * o.unit)}
	plans, _ := o.plans(rt.CPUSet{0}, nil) // only a list of CPUs can make it fail
	for _, p := range plans {
		interval := time.Duration(p.interval) * time.Microsecond
		request.Threads = append(request.Threads, ThreadRequest{p.policy, p.priority, interval})
	}
	return request
}
