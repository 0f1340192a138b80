package analysis

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// ReadEvery is how often the samples must be searched for spikes while tracing, so that a spike's events are not yet overwritten. The
// smallest usual ring holds some 200 ms of events from a quiet CPU, and 50 ms during an interrupt storm.
const ReadEvery = 20 * time.Millisecond

// StartTrace starts to trace each sampling thread's CPU at the requested level. It returns an error if that level is not fully
// available. If requested is empty, it traces what it can, and notes say what is missing.
func (a *Analysis) StartTrace(requested result.Trace) (notes []string, err error) {
	o := a.options
	options := trace.Options{Stacks: requested == result.TraceStacks, SkipTimerEntry: requested != result.TraceStacks && !o.Polls}
	options.RealTime = true
	for _, t := range a.threads {
		options.RealTime = options.RealTime && t.settings.Policy.RealTime()
		options.CPUs = append(options.CPUs, t.settings.CPUs[0])
		options.Threads = append(options.Threads, t.settings.TID)
	}
	// Wake-ups on an idle CPU are skipped only for real-time threads: a quota can keep an ordinary thread waiting on an idle CPU.
	options.SkipIdleWakes = options.SkipTimerEntry && options.RealTime && !o.Busy && !o.RunsGo
	if !o.Polls {
		options.Wakers = o.Root.CPUList("online")
		options.RemoteTimers = machine.Overlap(options.CPUs, o.Root.CPUList("nohz_full"))
	}
	options.UntracedTimer = o.Root.TimerDevice(options.CPUs[0]) == machine.HyperVTimer
	return a.open(options, requested)
}

// StartTraceFeed is like StartTrace, for watched threads that may run on any of cpus. It returns the recorder, so that the caller can
// read every event with [trace.Recorder.Follow].
func (a *Analysis) StartTraceFeed(requested result.Trace, cpus []int) (recorder *trace.Recorder, notes []string, err error) {
	notes, err = a.open(trace.Options{Feed: true, CPUs: cpus, Stacks: requested == result.TraceStacks}, requested)
	return a.recorder, notes, err
}

func (a *Analysis) open(options trace.Options, requested result.Trace) (notes []string, err error) {
	recorder, err := trace.Open(options)
	if err != nil {
		return nil, err
	}
	missing := recorder.Missing()
	if len(missing) > 0 && requested != "" {
		_ = recorder.Close()
		return nil, fmt.Errorf("trace %s cannot be had in full: %s", requested, strings.Join(missing, " "))
	}
	a.recorder = recorder
	a.traceComplete = len(missing) == 0
	a.common.NoIdleWakes = options.SkipIdleWakes
	a.level = result.TraceOn
	if recorder.HasStacks() {
		a.level = result.TraceStacks
		a.common.Function = recorder.Function
	}
	return missing, nil
}

// Level returns the level of detail at which the run was traced.
func (a *Analysis) Level() result.Trace { return a.level }

// TraceComplete reports whether the trace has shown all that the kernel did.
func (a *Analysis) TraceComplete() bool { return a.traceComplete }

// Close ends the trace, if there is one.
func (a *Analysis) Close() error {
	recorder := a.recorder
	if recorder == nil {
		return nil
	}
	a.recorder = nil
	return errors.Join(recorder.Close(), a.programs.symbols.Close(), a.programs.files.Close())
}
