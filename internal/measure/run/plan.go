package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/watch"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Plan describes a run. A field without a comment is documented at the field of the same name in jitter.Config.
type Plan struct {
	Method *method.Method
	method.Cycle
	Duration time.Duration
	// Target is the program to watch. It is only for the method Watch.
	Target watch.Target
	// Align, if set, delays the start of the run until the clock reads a whole multiple of Align.
	Align time.Duration

	CPUs     rt.CPUSet
	Policy   rt.Policy
	Priority int
	Slack    time.Duration
	// Threads, if set, describes each thread, in place of CPUs, Policy, Priority and Slack.
	Threads []ThreadPlan
	// OtherCPUs is where the process's other threads run; by default, on the CPUs that are not measured.
	OtherCPUs rt.CPUSet

	CStates     result.CStates
	ExitLatency time.Duration
	RetainHeap  bool
	// SkipMemoryLock stops the run from locking the process's memory. The caller may lock it.
	SkipMemoryLock bool

	BreakOn   time.Duration
	TraceMark bool
	// TraceText replaces the text that TraceMark writes.
	TraceText string

	Trace      result.Trace
	SkipCauses bool
	// Limits set the latency above which spikes are ranked. A limit that names a thread which the run would not have is an error. No
	// figure depends on the limits.
	Limits []result.Limit

	Stream bool
	// SkipFigures is for a caller that computes its own statistics from the stream. It saves the memory and time of statistics and
	// causes, and the result has no threads.
	SkipFigures bool

	Root machine.Root // the directory that holds proc and sys; "" means the host's own
}

// A ThreadPlan describes one of [Plan.Threads].
type ThreadPlan struct {
	// Settings are applied exactly: a setting that the kernel refuses is an error. If Settings.CPUs has one CPU, the thread is pinned;
	// if it is empty, the thread may run on any CPU that the process inherited.
	Settings rt.Config
	// Rate is the rate of the thread's deadlines. Zero means the plan's Rate.
	Rate ticker.Rate
	// Start is the time from the start of the run to the thread's first deadline.
	Start time.Duration
	// SMIDevice is the msr device of the thread's CPU, such as /dev/cpu/2/msr.
	// If it is set, the thread's samples count system management interrupts.
	SMIDevice string
}

const (
	defaultPriority = 80
	// maxRealTimeSpin bounds the spin of a real-time thread, which must sleep for 1 ms of every 10 ms. Going to sleep takes time too.
	maxRealTimeSpin = 8 * time.Millisecond
)

// threadConfig returns the settings to try for each sampling thread.
func (p *Plan) threadConfig() rt.Config {
	t := rt.Config{Policy: p.Policy, Priority: p.Priority, Slack: p.Slack, CPUs: p.CPUs}
	if p.Policy.RealTime() || (p.Policy == "" && !p.Method.Ordinary) {
		t.Priority = cmp.Or(p.Priority, defaultPriority)
	}
	// Methods that run Go code on a real-time thread must have its CPU to themselves.
	t.Exclusive = t.Priority > 0 && p.Method.RunsGo
	return t
}

func (p *Plan) findsCauses() bool { return !p.SkipCauses && !p.SkipFigures }

// Validate returns an error if the plan cannot be run on any machine.
func (p *Plan) Validate() error {
	if p.Method.Watches {
		return p.checkWatch()
	}
	if p.Target.PID != 0 || len(p.Target.Threads) > 0 || len(p.Target.Rates) > 0 {
		return errors.New("a process, its threads and their rates are only for method watch")
	}
	if err := p.Method.Check(p.Cycle); err != nil {
		return err
	}
	return cmp.Or(p.checkSettings(), p.checkSpin(), p.threadConfig().Validate(), p.checkStream(), p.checkThreads())
}

func (p *Plan) checkSettings() error {
	switch {
	case p.Duration < 0:
		return fmt.Errorf("the duration %v is negative", p.Duration)
	case p.Align < 0:
		return fmt.Errorf("the alignment %v is negative", p.Align)
	case p.Method.Polls && p.Slack != 0:
		return method.NeverSleeps("slack")
	case !slices.Contains([]result.CStates{"", result.Keep, result.Hold, result.Disable}, p.CStates):
		return fmt.Errorf("unknown cstates %q: use keep, hold or disable", p.CStates)
	case !slices.Contains([]result.Trace{"", result.TraceOff, result.TraceOn, result.TraceStacks}, p.Trace):
		return fmt.Errorf("unknown trace %q: use off, on or stacks", p.Trace)
	case p.Trace != "" && p.Trace != result.TraceOff && !p.findsCauses():
		return errors.New("a trace is of no use when causes are skipped")
	case p.Memmove > 0 && p.findsCauses():
		return errors.New("a memmove needs causes to be skipped: its time would be blamed on the hardware")
	case p.ExitLatency < 0 || p.BreakOn < 0:
		return errors.New("the exit latency or the latency to break on is negative")
	case p.ExitLatency > 0 && p.CStates == result.Keep:
		return errors.New("an exit latency needs cstates hold or disable")
	case p.TraceMark && p.BreakOn == 0:
		return errors.New("marking the trace needs a latency to break on")
	}
	return nil
}

func (p *Plan) checkSpin() error {
	if p.Spin <= 0 || len(p.Threads) > 0 || p.threadConfig().Priority == 0 {
		return nil
	}
	period := p.Rate.Per / time.Duration(p.Rate.N)
	maxSpin := min(period-period/5, maxRealTimeSpin)
	if p.Spin > maxSpin {
		return fmt.Errorf("a spin of %v leaves a real-time thread too little sleep at a period of %v; use at most %v, auto, or policy other",
			p.Spin, p.Rate, maxSpin)
	}
	return nil
}

// checkStream checks the settings for a caller that reads the samples itself, with [Run.ReadSamples].
func (p *Plan) checkStream() error {
	switch {
	case p.Method.Polls && p.Stream:
		return method.NeverSleeps("stream of samples")
	case p.SkipFigures && (!p.Stream || p.Work > 0):
		return errors.New("a run without figures needs a stream, and can have no work")
	case p.Clock != rt.Monotonic && (p.Clock != rt.Realtime || !p.SkipFigures):
		return errors.New("the clock must be the monotonic one or, in a run without figures, the real-time one")
	case p.Method.RunsGo && (len(p.OtherCPUs) > 0 || p.SkipFigures):
		return errors.New("other CPUs and a run without figures need a method that runs no Go code")
	}
	return nil
}

func (p *Plan) checkThreads() error {
	switch {
	case len(p.Threads) == 0:
		return nil
	case p.Method.RunsGo || p.Method.Polls:
		return errors.New("a list of threads needs method absolute or relative")
	case len(p.CPUs) > 0 || p.Policy != "" || p.Priority != 0 || p.Slack != 0 || p.Phase != 0:
		return errors.New("with a list of threads, give CPUs, policy, priority, slack and start for each thread")
	}
	for i, t := range p.Threads {
		if err := t.check(*p); err != nil {
			return fmt.Errorf("thread %d: %w", i, err)
		}
	}
	return nil
}

// check returns an error if the thread t cannot be run as part of the plan p.
func (t ThreadPlan) check(p Plan) error {
	switch {
	case len(t.Settings.CPUs) > 1 || t.Settings.Exclusive:
		return errors.New("a thread takes one CPU or none, and cannot be exclusive")
	case t.Start < 0:
		return fmt.Errorf("the start %v is negative", t.Start)
	case t.SMIDevice != "" && len(t.Settings.CPUs) == 0:
		return errors.New("counting SMIs needs a CPU")
	}
	// The rest is checked as for a run of this thread alone.
	p.Threads = nil
	p.Rate = cmp.Or(t.Rate, p.Rate)
	p.Policy = t.Settings.Policy
	p.Priority = t.Settings.Priority
	return cmp.Or(t.Settings.Validate(), p.Validate())
}
