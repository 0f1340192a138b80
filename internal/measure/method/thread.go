package method

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Process holds what all the threads of a run share.
type Process struct {
	Root         machine.Root // the directory that holds proc and sys
	Facts        machine.Facts
	Inherited    rt.CPUSet // the CPUs that the process started with; an unpinned thread runs on them
	Threads      int       // the number of sampling threads
	MemoryLocked bool
	BreakTrigger *sample.BreakTrigger // may be nil
	Undos        *undo.Stack          // the cleanups to run once no CPU is measured any more
	Observe      bool                 // add the thread's run-queue wait and page faults to each sample
	SkipUsage    bool                 // do not measure the threads' resource usage
}

// A Spec describes one thread.
type Spec struct {
	Cycle
	ID     int          // the thread's index in the run, from 0
	Config rt.Config    // the thread's settings; Config.CPUs has one CPU, or none for an unpinned thread
	Ring   *sample.Ring // where the thread pushes its samples

	// Listed marks a thread that comes from the explicit list run.Plan.Threads. The first deadline of such a thread is Delay after the
	// measurement begins, and not on a multiple of the period.
	Listed bool
	Delay  time.Duration
	// SMIDevice is the path of the msr device of the thread's CPU. If it is set, the thread counts system management interrupts.
	SMIDevice string
	// ThreadsX16 is the number of real-time threads that share the CPU, times 16. See [wait.Guard].
	ThreadsX16 int64
}

// A Thread is one sampling thread. The goroutine that reads its samples may call its methods.
type Thread struct {
	spec    Spec
	process *Process
	sampler sampler
	grid    grid.Grid    // the thread's deadlines
	work    *sample.Work // nil if the cycles do no work

	begin, end int64 // the window: the planned period of measurement

	ready   chan struct{}            // closed once the thread is set up
	done    chan error               // receives the sampler's error when the thread returns
	failure atomic.Pointer[[]string] // notes on why the thread failed; nil unless fail was called

	// The sampling thread writes these fields: usage before it sends on done, and the others before it closes ready.
	settings rt.Settings          // the settings that the kernel reported after setup
	check    sample.SettingsCheck // detects a later change of those settings
	observer *sample.Observer     // nil unless Process.Observe is set and the thread is pinned
	meter    usageMeter
	usage    *result.Usage
}

// NewThread returns a thread that is ready for Launch.
func (m *Method) NewThread(p *Process, spec Spec) (t *Thread, err error) {
	t = newThread(p, spec, m.Rate(spec.Cycle))
	t.sampler, err = m.newSampler(t)
	return t, err
}

func newThread(p *Process, spec Spec, rate ticker.Rate) *Thread {
	t := &Thread{
		spec:    spec,
		process: p,
		grid:    grid.Grid{N: rate.N, Per: int64(rate.Per), Phase: int64(spec.Phase)},
		ready:   make(chan struct{}),
		done:    make(chan error, 1),
	}
	if spec.Work > 0 {
		t.work = new(sample.Work)
	}
	return t
}

// Launch starts the thread, and returns once it is set up.
func (t *Thread) Launch() error {
	go func() { t.done <- t.sampler.run() }()
	select {
	case <-t.ready:
		return nil
	case err := <-t.done:
		return err
	}
}

// Start makes the thread measure from begin until end.
func (t *Thread) Start(begin, end int64) {
	t.begin = begin
	t.end = end
	if t.spec.Listed {
		t.grid.Phase = t.firstDeadline()
	}
	t.sampler.start()
}

// Stop makes the thread return, once it has accounted for the deadlines that have passed.
func (t *Thread) Stop() { t.sampler.stop() }

// AbandonWork cuts short the work of the current cycle and of all later cycles.
func (t *Thread) AbandonWork() {
	if t.work != nil {
		t.work.Abandon()
	}
}

// Done returns a channel that delivers the thread's error, once, when the thread has returned.
func (t *Thread) Done() <-chan error { return t.done }

// Name returns the thread's name in reports.
func (t *Thread) Name() string {
	switch {
	case t.spec.Listed:
		return fmt.Sprintf("thread%d", t.spec.ID)
	case t.Pinned():
		return fmt.Sprintf("cpu%d", t.settings.CPUs[0])
	}
	return "goroutine"
}

// Pinned reports whether the thread was given a CPU.
func (t *Thread) Pinned() bool { return len(t.spec.Config.CPUs) > 0 }

// Settings returns the thread's settings, as the kernel reported them after setup.
func (t *Thread) Settings() rt.Settings { return t.settings }

// Grid returns the thread's deadlines.
func (t *Thread) Grid() grid.Grid { return t.grid }

// Rate returns the rate of the thread's deadlines.
func (t *Thread) Rate() ticker.Rate { return ticker.Rate{N: t.grid.N, Per: time.Duration(t.grid.Per)} }

// WorkSteps returns the number of [sample.Work] steps in each cycle, as calibrated on the thread's CPU. It is 0 without work.
func (t *Thread) WorkSteps() int64 {
	if t.work == nil {
		return 0
	}
	return t.work.Steps
}

// Usage returns the resources that the thread has consumed, or nil if they were not measured. Call it only after Done has delivered.
func (t *Thread) Usage() *result.Usage { return t.usage }

// SkipRunQueue stops the thread from reading its run-queue wait time. Use it when the kernel's trace shows those waits in more detail.
func (t *Thread) SkipRunQueue() {
	if t.observer != nil { // the observer of an isolated job is in another process
		t.observer.SkipRunQueue()
	}
}

// Unserved returns the deadlines of the window that none of the thread's samples cover. s says how far the samples reach.
func (t *Thread) Unserved(s Progress) account.Unserved { return t.sampler.unserved(s) }

// Maintain does the periodic work that the sampling thread cannot do itself, and may add to the thread's figures, a. Call it each
// time the samples are read.
func (t *Thread) Maintain(a *account.Account) { t.sampler.maintain(a) }

// Flush adds the measurements that are not sent as samples to the thread's figures, a.
func (t *Thread) Flush(a *account.Account) { t.sampler.flush(a) }

// OnSpike tells the thread about a kept spike s. If the spike was traced, s.Parts says where its time went.
func (t *Thread) OnSpike(s *cause.Spike) { t.sampler.onSpike(s) }

// Polling returns the summary of a polling thread's gaps, including those dropped because a.Ring was full. It returns nil for other
// methods.
func (t *Thread) Polling(a *account.Account) *result.Polling { return t.sampler.polling(a) }

// firstDeadline returns the time before which the thread has no deadlines.
func (t *Thread) firstDeadline() int64 { return grid.Add(t.begin, int64(t.spec.Delay)) }

// observe opens the thread's [sample.Observer], if it should have one. It runs on the sampling thread, before finishSetup.
func (t *Thread) observe() {
	if t.process.Observe && t.Pinned() {
		t.observer = sample.OpenObserver()
	}
}

// finishSetup reads back the thread's settings, calibrates its work, starts measuring its usage, and lets Launch return. It runs on
// the sampling thread, after the thread's scheduling settings have been applied.
func (t *Thread) finishSetup() (err error) {
	if t.settings, err = rt.ReadSettings(); err != nil {
		return err
	}
	t.check.Reset(t.Pinned())
	if t.work != nil {
		t.work.Steps = sample.StepsFor(int64(t.spec.Work))
	}
	if t.work != nil && t.Pinned() {
		// The performance counters should count only the work. Unless the thread busy-waits, the work is nearly all that it does
		// in user mode, so the counters can stay on. Otherwise each cycle turns them on and off.
		spins := t.spec.Spin != 0
		t.meter.counters = machine.OpenCounters(!spins)
		t.work.Counted = spins && t.meter.counters != nil
	}
	if !t.process.SkipUsage {
		t.meter.start()
	}
	close(t.ready)
	return nil
}

// finishSampling stores the thread's usage, and closes its observer. It runs on the sampling thread, after the last sample.
func (t *Thread) finishSampling() {
	if !t.process.SkipUsage {
		t.usage = t.meter.stop()
	}
	if t.observer != nil {
		t.observer.Close()
	}
}
