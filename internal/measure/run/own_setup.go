package run

import (
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/result"
)

const (
	// lead is the time from the end of setup to the start of the measurement, so that every thread is already waiting by then.
	lead = 10 * time.Millisecond
	// leadPerThread is added to lead for each of Plan.Threads, since thousands of threads may share a CPU.
	leadPerThread = 100 * time.Microsecond
)

func (o *ownThreads) setUp() (time.Duration, error) {
	if err := o.prepare(); err != nil {
		return 0, errors.Join(err, o.threads.abort())
	}
	return lead + time.Duration(len(o.plan.Threads))*leadPerThread, nil
}

// prepare changes the machine as the plan asks, and launches the threads.
func (o *ownThreads) prepare() (err error) {
	p := &o.plan
	if o.placement, err = place(p, &o.notes); err != nil {
		return err
	}
	restoreIdleStates(p, &o.notes)
	if !p.SkipFigures {
		o.facts = p.Root.Inspect(o.placement.measured)
	}
	specs, err := o.placement.specs(p, &o.notes)
	if err != nil {
		return err
	}
	if err := o.host.prepare(p, o.placement, &o.notes); err != nil {
		return err
	}
	if err := o.launch(specs); err != nil {
		return err
	}
	if err := o.checkLimitNames(); err != nil {
		return err
	}
	if err := o.startAnalysis(); err != nil {
		return err
	}
	o.notes.addRefusals()
	o.host.retainHeap(p, &o.notes)
	o.noteUnusedSlack()
	for _, t := range o.readers {
		t.hotplug = o.host.monitorHotplug(p.Root, t.thread.Settings().CPUs)
	}
	if !p.SkipFigures || p.CStates == result.Disable {
		o.host.idle.begin(o.placement.pinned)
	}
	return nil
}

// launch allocates the buffers of a thread for each of specs, and then starts the threads one after another.
func (o *ownThreads) launch(specs []method.Spec) error {
	p := &o.plan
	process := &method.Process{
		Root:         p.Root,
		Facts:        o.facts,
		Inherited:    o.placement.inherited,
		Threads:      len(specs),
		MemoryLocked: o.host.memoryLocked,
		BreakTrigger: o.host.breakTrigger,
		Undos:        &o.host.undos,
		Observe:      p.findsCauses(),
		SkipUsage:    p.SkipFigures,
	}
	for _, spec := range specs {
		t, err := newThreadReader(p, process, spec)
		if err != nil {
			return err
		}
		o.readers = append(o.readers, t)
	}
	for _, t := range o.readers {
		if err := o.threads.launch(t.thread); err != nil {
			return err
		}
	}
	return nil
}

// checkLimitNames returns an error if a limit names a thread that the run does not have. So the user finds out before the
// measurement.
func (o *ownThreads) checkLimitNames() error {
	var names []string
	for _, t := range o.readers {
		names = append(names, t.thread.Name())
	}
	return result.CheckThreadNames(o.plan.Limits, names)
}

// startAnalysis sets up the search for the causes of spikes. Call it after the threads are launched.
func (o *ownThreads) startAnalysis() error {
	p := &o.plan
	if !p.findsCauses() {
		return nil
	}
	o.analysis = analysis.New(analysis.Options{
		Root:   p.Root,
		Facts:  o.facts,
		Limit:  result.TightestMax(p.Limits, false, time.Duration(analysis.DefaultThreshold)),
		RunsGo: p.Method.RunsGo,
		Polls:  p.Method.Polls,
		Busy:   p.Spin != 0 || p.Work != 0,
	})
	pinned := true
	for _, t := range o.readers {
		t.analysis = o.analysis.AddThread(t.thread.Settings(), t.figures.Spikes, t.thread.OnSpike)
		pinned = pinned && t.thread.Pinned()
	}
	switch {
	case p.Trace == result.TraceOff, p.Trace == "" && !pinned:
		return nil
	case !pinned:
		return fmt.Errorf("trace %s needs each thread on a CPU of its own: name the CPUs", p.Trace)
	}
	return o.startTrace()
}

// startTrace starts the kernel's trace. If the plan does not ask for one, a failure is only noted.
func (o *ownThreads) startTrace() error {
	missing, err := o.analysis.StartTrace(o.plan.Trace)
	if err != nil && o.plan.Trace == "" {
		o.notes.refuse("no trace to name the causes of spikes", err)
		return nil
	}
	if err != nil {
		return err
	}
	o.notes.add(missing...)
	for _, t := range o.readers {
		t.thread.SkipRunQueue()
	}
	return o.host.undos.Keep(o.closeTrace, nil)
}

// noteUnusedSlack adds a note if the plan sets a timer slack that has no effect on the threads.
func (o *ownThreads) noteUnusedSlack() {
	requested, got := o.plan.Slack, o.readers[0].thread.Settings()
	if requested > 1 && (got.Policy.RealTime() || got.Slack != requested) {
		const text = "The slack of %v has no effect: the kernel applies none under a real-time policy, and a time.Ticker sleeps on other threads."
		o.notes.addf(text, requested)
	}
}
