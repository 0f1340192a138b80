package run

import (
	"context"
	"time"

	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/result"
)

// ownThreads is the [source] of a run that launches its own sampling threads. The run's mu guards readers and idleUse.
type ownThreads struct {
	*Run
	placement placement
	threads   threadGroup
	readers   []*threadReader            // one for each thread, in the same order
	idleUse   map[int][]result.IdleState // how each CPU used its idle states, by CPU number; nil until the run has ended
}

func (o *ownThreads) open() {
	if o.host.breakTrigger != nil {
		o.host.breakTrigger.Arm(o.begin)
	}
	for _, t := range o.readers {
		t.start(o.begin, o.end)
	}
}

// needsPriority implements [source]. It reports true only while tracing, and only if the collecting goroutine cannot then delay a
// sampling thread: either it runs on other CPUs, or the sampling threads are real-time.
func (o *ownThreads) needsPriority() bool {
	apart := len(o.placement.others) > 0 && !o.plan.Method.RunsGo
	return o.traces() && (apart || o.readers[0].thread.Settings().Policy.RealTime())
}

func (o *ownThreads) traces() bool { return o.analysis != nil && o.analysis.Level() != result.TraceOff }

// follow reads the threads' rings until the run is over, and then stops the threads. It returns how the run ended.
func (o *ownThreads) follow(ctx context.Context) (result.Ending, error) {
	pause := o.readEvery()
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for now := o.now(); now < o.end && ctx.Err() == nil && !o.cutShort(); now = o.now() {
		timer.Reset(min(pause, time.Duration(o.end-now)))
		select {
		case <-timer.C:
			o.read()
		case <-ctx.Done():
		}
	}
	// The window closes before the threads are told to stop, so each thread can account for the whole window.
	ending := o.closeWindow()
	if ending == result.Complete && !o.cutShort() {
		return ending, o.threads.finish(ctx, &o.plan)
	}
	return ending, o.threads.abort()
}

// cutShort reports whether the run must end early, because a cycle was later than Plan.BreakOn or a thread has a fault.
func (o *ownThreads) cutShort() bool { return o.host.breakFired() || o.threads.faulty() }

// readEvery returns the time to wait between two calls of read.
func (o *ownThreads) readEvery() time.Duration {
	pause := 100 * time.Millisecond
	for _, t := range o.readers {
		if t.figures != nil {
			pause = min(pause, t.readEvery())
		}
	}
	if o.host.breakTrigger != nil {
		pause = min(pause, 5*time.Millisecond)
	}
	if o.traces() {
		pause = min(pause, analysis.ReadEvery)
	}
	return pause
}

// read collects every thread's new samples, does the analysis's periodic work, and checks the idle states.
func (o *ownThreads) read() {
	for _, t := range o.readers {
		o.mu.Lock()
		t.read(o.end)
		o.mu.Unlock()
	}
	if o.analysis != nil {
		o.mu.Lock()
		note := o.analysis.Maintain()
		if note != "" {
			o.notes.add(note)
		}
		o.mu.Unlock()
	}
	note := o.host.idle.check()
	if note != "" {
		o.Invalidate(note)
	}
}

func (o *ownThreads) close() {
	for i, t := range o.readers {
		o.noteClosing(t.close(o.end, o.now(), o.threads.returned[i]))
		if o.plan.Method.OwnProcess && t.usage != nil {
			o.cpuTime += t.usage.CPU.Duration()
		}
	}
	o.idleUse = o.host.idle.use()
	if o.host.breakFired() {
		o.ending = result.Broke
		o.noteBreak()
	}
}

func (o *ownThreads) noteBreak() {
	breakTrigger := o.host.breakTrigger
	trace := ""
	if o.plan.TraceMark {
		trace = "; the trace is marked there, and stopped"
	}
	name := o.readers[breakTrigger.ID].thread.Name()
	o.notes.addf("The run broke off when %s began a cycle %s late%s.", name, result.Nanos(breakTrigger.Late), trace)
}

func (o *ownThreads) release() error { return o.threads.freeStuck(o.plan.Root) }
