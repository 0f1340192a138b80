package jitter

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/record"
	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/internal/measure/watch"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Config describes a measurement. Rate is required, except by the methods Poll and Watch. Watch requires PID.
//
// A setting left at zero has a default that falls back if the kernel refuses it,
// with a note in the result. A setting that was given is an error when refused.
//
// Without CPUs, a run measures the isolated ones, or the inherited ones if none is isolated. A process that
// was confined, as by taskset or a cpuset, chooses among its own CPUs in the same way. It is an error
// if the process was not confined, but all the isolated CPUs are in a cpuset partition that it does not belong to.
type Config struct {
	Rate     ticker.Rate   // at most one deadline a microsecond
	Duration time.Duration // 0 runs until the context ends
	CPUs     rt.CPUSet     // one pinned thread each; see above for the default
	Policy   rt.Policy     // by default FIFO
	Priority int           // by default 80
	Spin     time.Duration // as ticker.Loop.Spin
	Slack    time.Duration // as rt.Config.Slack
	CStates  CStates       // by default Hold
	Method   Method        // by default Absolute
	Work     time.Duration // computing to do in each cycle, as timed at each CPU's best speed
	Phase    time.Duration // moves every deadline off the whole multiples of the period, as ticker.Task.Phase
	Limits   []Limit

	// ExitLatency is the highest exit latency of an idle state that stays allowed when CStates is Hold or Disable.
	ExitLatency time.Duration
	// BreakOn, if set, ends the run at the first cycle that is later than this. With
	// TraceMark, that cycle's thread first marks the kernel's trace and stops it.
	BreakOn   time.Duration
	TraceMark bool
	// Trace is TraceOn by default, which needs privilege and falls back to TraceOff.
	Trace Trace
	// SkipCauses saves the CPU time that finding the spikes' causes takes.
	SkipCauses bool

	// RetainHeap calls [rt.RetainHeap] for the length of the run, so that Go's runtime does not interrupt the measured CPUs.
	// That changes the whole process's heap and GOGC, so it is for a program that does nothing but measure.
	// The methods Callback, Isolated and Ticker ignore it.
	RetainHeap bool

	// Stream keeps every sample for [Run.ReadSamples].
	Stream bool

	// PID is the process that the method Watch watches. Threads, if set, holds the names or numbers of those to judge.
	PID     int
	Threads []string
	// Rates says what rate the watched threads of each name or number should keep. Rate says so for the other judged threads.
	Rates map[string]ticker.Rate

	root machine.Root // "" is the host
}

// The methods.
const (
	// Absolute measures the machine: it sleeps to each deadline, out of reach of Go's runtime.
	Absolute Method = "absolute"
	// Callback measures a ticker.Loop, on the last of the default CPUs.
	Callback Method = "callback"
	// Isolated measures a ticker.Loop in a separate process, a job of package isolate, on the last of the default CPUs.
	// The program must call isolate.Main.
	Isolated Method = "isolated"
	// Poll reads the clock without pause, and records the gaps between readings as latency. It takes no Rate. By
	// default it runs under the ordinary policy, and skips the first default CPU if it would otherwise occupy all the program's CPUs.
	Poll Method = "poll"
	// Relative sleeps for one period after each cycle, and so drifts.
	Relative Method = "relative"
	// Ticker measures a time.Ticker, by default in one ordinary goroutine, which is pinned only to an isolated CPU.
	Ticker Method = "ticker"
	// Watch times the cycles of the process PID and its descendants, from the kernel's trace, until that process exits. It changes
	// nothing, so it takes no setting for threads or idle states. The calling process's own threads never count, so
	// to watch a command from its start, watch os.Getpid() and then start the command.
	Watch Method = "watch"
)

// Recorded is the method in the result of a [Recorder]. [Measure] does not accept it.
const Recorded Method = record.Method

// Validate reports a Config that cannot be measured on any machine.
func (c Config) Validate() error {
	_, err := c.plan()
	return err
}

func (c Config) method() Method { return cmp.Or(c.Method, Absolute) }

// plan returns the run that c describes, if it is valid.
func (c Config) plan() (run.Plan, error) {
	m, err := method.Named(string(c.method()))
	if err != nil {
		return run.Plan{}, err
	}
	p := run.Plan{
		Method:      m,
		Cycle:       method.Cycle{Rate: c.Rate, Phase: c.Phase, Spin: c.Spin, Work: c.Work},
		Duration:    c.Duration,
		Target:      watch.Target{PID: c.PID, Threads: slices.Clone(c.Threads), Rates: maps.Clone(c.Rates)},
		CPUs:        c.CPUs,
		Policy:      c.Policy,
		Priority:    c.Priority,
		Slack:       c.Slack,
		CStates:     c.CStates,
		ExitLatency: c.ExitLatency,
		RetainHeap:  c.RetainHeap,
		BreakOn:     c.BreakOn,
		TraceMark:   c.TraceMark,
		Trace:       c.Trace,
		SkipCauses:  c.SkipCauses,
		Limits:      slices.Clone(c.Limits),
		Stream:      c.Stream,
		Root:        c.root,
	}
	err = p.Validate()
	for _, l := range c.Limits {
		err = cmp.Or(err, result.CheckLimit(l, c.method(), m.Sampling(), c.Work > 0 || m.Watches))
	}
	return p, err
}
