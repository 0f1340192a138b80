// Package analysis explains the spikes of a run as they happen, and ranks their culprits. It joins the kernel's
// trace, from package trace, to the rules of package cause. Times are nanoseconds, and the user provides any locking.
package analysis

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

const (
	// DefaultThreshold is the latency above which spikes are ranked, if no limit on the maximum gives one.
	DefaultThreshold = int64(100 * time.Microsecond)
	// maxPending bounds the spikes that are explained from one reading of the trace.
	maxPending = 512
)

// Options describe the run.
type Options struct {
	Root  machine.Root
	Facts machine.Facts
	Limit *time.Duration // the user's limit on the maximum, if there is one

	RunsGo bool // Go's runtime can hold the threads up
	Polls  bool // the threads never sleep
	Busy   bool // the threads spin or work, and do not just sleep
}

// An Analysis explains the spikes of all the threads of a run.
type Analysis struct {
	options    Options
	threads    []*ThreadAnalysis
	pinnedCPUs []int            // of the threads that are pinned
	common     cause.ThreadInfo // what all the threads share
	quota      *machine.QuotaMonitor

	recorder      *trace.Recorder // nil unless it is open
	level         result.Trace
	traceComplete bool // the trace shows all that the kernel does

	nextCheck rt.Time // of whether it still does

	threshold int64
	rankings  rankings // of the sampling threads

	pending   []cause.Spike // of the thread that is being read
	spans     []trace.Span  // of the pending spikes
	replay    cause.Replay
	migrating migratingBatch
	long      longCycles
	programs  programs
	scenes    []spikeScene // the worst first
}

// New returns an Analysis that goes by the threads' own counters, until StartTrace is called.
func New(o Options) *Analysis {
	a := &Analysis{
		options:   o,
		programs:  newPrograms(o.Root),
		common:    commonTo(o),
		quota:     o.Root.MonitorQuota(),
		level:     result.TraceOff,
		threshold: DefaultThreshold,
		pending:   make([]cause.Spike, 0, maxPending),
	}
	if o.Limit != nil {
		a.threshold = int64(*o.Limit)
	}
	return a
}

func commonTo(o Options) cause.ThreadInfo {
	return cause.ThreadInfo{
		RunsGo:        o.RunsGo,
		Polls:         o.Polls,
		Guest:         bool(o.Facts.Guest.Value),
		FairServer:    o.Facts.MayRunFairServer(),
		RealTimeLimit: o.Facts.MayThrottleRealTime(),
	}
}

// Maintain is called in each round of reading, to follow the cgroup's quota.
// It returns a note, once, if the trace can no longer be trusted.
// The spikes from then on are explained by the threads' own counters.
func (a *Analysis) Maintain() (note string) {
	const checkEvery = 200 * time.Millisecond
	a.quota.Read()
	if a.recorder == nil || rt.Now() < a.nextCheck {
		return ""
	}
	a.nextCheck = rt.Now().Add(checkEvery)
	err := a.recorder.CheckVisible()
	if err == nil {
		return ""
	}
	a.traceComplete = false
	_ = a.Close() // nothing that it changed outlasts the process
	return fmt.Sprintf("The trace ended early, so later spikes have no culprit: %v.", err)
}
