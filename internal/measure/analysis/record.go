package analysis

import (
	"fmt"
	"strings"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/result"
)

// ReadEvery is how often the samples must be searched for spikes while the record is kept.
// The smallest usual ring holds some 200 ms of a quiet CPU, and 50 ms of one in a storm of interrupts.
const ReadEvery = 20 * time.Millisecond

// Record begins to keep the kernel's record of each thread's CPU. A level that is asked for
// is had in full, or is an error. With none, it keeps what it can, and the notes say what is missing.
func (a *Analysis) Record(asked result.Trace) (notes []string, err error) {
	o := a.options
	options := trace.Options{Stacks: asked == result.TraceStacks, SkipTimerEntry: asked != result.TraceStacks && !o.Polls}
	options.RealTime = true
	for _, t := range a.threads {
		options.RealTime = options.RealTime && t.settings.Policy.RealTime()
		options.CPUs = append(options.CPUs, t.settings.CPUs[0])
		options.Threads = append(options.Threads, t.settings.TID)
	}
	// An ordinary thread can be kept waiting on an idle CPU, by a quota.
	options.SkipIdleWakes = options.SkipTimerEntry && options.RealTime && !o.Busy && !o.RunsGo
	if !o.Polls {
		options.Wakers = o.Root.CPUList("online")
		options.RemoteTimers = machine.Overlap(options.CPUs, o.Root.CPUList("nohz_full"))
	}
	options.UntracedTimer = o.Root.TimerDevice(options.CPUs[0]) == machine.HyperVTimer
	return a.open(options, asked)
}

// RecordFeed is Record for threads that may be on any of some CPUs. It returns the recorder, for its feed.
func (a *Analysis) RecordFeed(asked result.Trace, cpus []int) (record *trace.Recorder, notes []string, err error) {
	notes, err = a.open(trace.Options{Feed: true, CPUs: cpus, Stacks: asked == result.TraceStacks}, asked)
	return a.record, notes, err
}

func (a *Analysis) open(options trace.Options, asked result.Trace) (notes []string, err error) {
	record, err := trace.Open(options)
	if err != nil {
		return nil, err
	}
	missing := record.Missing()
	if len(missing) > 0 && asked != "" {
		_ = record.Close()
		return nil, fmt.Errorf("trace %s cannot be had in full: %s", asked, strings.Join(missing, " "))
	}
	a.record = record
	a.whole = len(missing) == 0
	a.common.NoIdleWakes = options.SkipIdleWakes
	a.level = result.TraceOn
	if record.HasStacks() {
		a.level = result.TraceStacks
		a.common.Function = record.Function
	}
	return missing, nil
}

// Level returns how much has been recorded.
func (a *Analysis) Level() result.Trace { return a.level }

// Whole reports whether the record has shown all that the kernel did.
func (a *Analysis) Whole() bool { return a.whole }

// Close ends the record, if there is one.
func (a *Analysis) Close() error {
	record := a.record
	if record == nil {
		return nil
	}
	a.record = nil
	return record.Close()
}
