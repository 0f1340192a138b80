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
// A setting left at zero has a default. If the kernel refuses a default, the run goes on without it, and the result has
// a note. If the kernel refuses a setting that was given, that is an error.
//
// Without CPUs, a run measures the isolated CPUs or, if none is isolated, the CPUs that the process inherited.
// A process that was confined, as by taskset or a cpuset, chooses among its own CPUs in the same way. It is an error
// if the process was not confined, but all the isolated CPUs are in a cpuset partition that it does not belong to.
type Config struct {
	Rate     ticker.Rate   // the rate of each thread's deadlines; at most one a microsecond
	Duration time.Duration // how long to measure; 0 runs until the context ends
	CPUs     rt.CPUSet     // the CPUs to measure, with one pinned thread on each; see above for the default
	Policy   rt.Policy     // the threads' scheduling policy; by default FIFO
	Priority int           // the threads' real-time priority; by default 80
	Spin     time.Duration // how long to busy-wait before each deadline; see ticker.Loop.Spin
	Slack    time.Duration // the threads' timer slack; see rt.Config.Slack
	CStates  CStates       // what to do about the CPUs' idle states; by default Hold
	Method   Method        // how the threads wait for deadlines; by default Absolute
	Work     time.Duration // how much to compute in each cycle, as timed at each CPU's best speed
	Phase    time.Duration // the offset of every deadline from the whole multiples of the period; see ticker.Task.Phase
	Limits   []Limit       // the limits by which the result is judged

	// ExitLatency is the highest exit latency of an idle state that stays allowed when CStates is Hold or Disable.
	ExitLatency time.Duration
	// BreakOn, if set, ends the run at the first cycle that is later than this. With
	// TraceMark, that cycle's thread first marks the kernel's trace and stops it.
	BreakOn   time.Duration
	TraceMark bool
	// Trace says how much of the kernel's trace to record. The default is TraceOn, or TraceOff without the privilege to trace.
	Trace Trace
	// SkipCauses saves the CPU time that finding the spikes' causes takes.
	SkipCauses bool

	// RetainHeap calls [rt.RetainHeap] for the length of the run, so that Go's runtime does not interrupt the measured CPUs.
	// That changes the whole process's heap and GOGC, so it is for a program that does nothing but measure.
	// The methods Callback, Isolated and Ticker ignore it.
	RetainHeap bool

	// Stream keeps every sample for [Run.ReadSamples].
	Stream bool

	// PID is the process that the method Watch watches. Threads, if set, holds the names or TIDs of the threads to judge.
	PID     int
	Threads []string
	// Rates gives the rate that watched threads should keep, by thread name or TID. Rate applies to the other judged threads.
	Rates map[string]ticker.Rate

	root machine.Root // the directory that holds proc and sys; "" means the host's own
}

// The methods.
const (
	// Absolute measures the machine: its threads sleep until each deadline, in a loop that Go's runtime cannot delay.
	Absolute Method = "absolute"
	// Callback measures a ticker.Loop, on the last of the default CPUs.
	Callback Method = "callback"
	// Isolated measures a ticker.Loop in a separate process, a job of package isolate, on the last of the default CPUs.
	// The program must call isolate.Main.
	Isolated Method = "isolated"
	// Poll reads the clock in a tight loop, and records the gaps between readings as latency. It takes no Rate. By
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

// Validate returns an error if c cannot be measured on any machine.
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
