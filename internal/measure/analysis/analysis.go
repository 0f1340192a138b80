// Package analysis explains the spikes (late or long cycles) of a run as they happen, and ranks their culprits. It reads the kernel's
// trace through package trace, and applies the rules of package cause. Times are nanoseconds, and the caller provides any locking.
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

	RunsGo bool // Go's runtime can delay the threads
	Polls  bool // the threads never sleep
	Busy   bool // the threads spin or work, and do not just sleep
}

// An Analysis explains the spikes of all the threads of a run.
type Analysis struct {
	options    Options
	threads    []*ThreadAnalysis     // the sampling threads, from AddThread
	pinnedCPUs []int                 // the CPUs to which the sampling threads are pinned
	common     cause.ThreadInfo      // the fields that are the same for all threads
	quota      *machine.QuotaMonitor // nil if this process has no CPU quota

	recorder      *trace.Recorder // nil unless the trace is open
	level         result.Trace
	traceComplete bool // the trace shows all that the kernel does

	nextCheck rt.Time // when Maintain next checks that the trace is still complete

	threshold int64    // the latency above which spikes are ranked
	rankings  rankings // the rankings that the sampling threads share

	pending   []cause.Spike // the spikes that Consider has queued for Explain, all of one thread
	spans     []trace.Span  // a reused buffer for the time spans to read from the trace
	replay    cause.Replay
	migrating migratingBatch
	long      longCycles
	programs  programs
	scenes    []spikeScene // the scenes of the worst spikes, the worst first
}

// New returns an Analysis. Until StartTrace is called, it explains spikes only from the threads' own counters.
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

// Maintain reads the cgroup's throttling counters, and checks the trace. Call it each time that the samples are read. If the trace
// can no longer be trusted, Maintain closes it and returns a note, once. Later spikes are explained from the threads' own counters.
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
	_ = a.Close() // the error can be ignored, since nothing that the trace changed outlasts the process
	return fmt.Sprintf("The trace ended early, so later spikes have no culprit: %v.", err)
}
