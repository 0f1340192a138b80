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

// A Process is what all the threads of a run share.
type Process struct {
	Root         machine.Root
	Facts        machine.Facts
	Inherited    rt.CPUSet // where a thread runs if it is not pinned
	Threads      int       // how many there are
	MemoryLocked bool
	BreakTrigger *sample.BreakTrigger // may be nil
	Undos        *undo.Stack          // run once no CPU is measured
	Observe      bool                 // samples carry the evidence of the thread's own counters
	SkipUsage    bool
}

// A Spec describes one thread.
type Spec struct {
	Cycle
	ID     int
	Config rt.Config // with one CPU or none
	Ring   *sample.Ring

	// Listed marks a thread from a plan's list of threads. It puts the first deadline at Delay after the
	// window opens, and not on a multiple of the period.
	Listed bool
	Delay  time.Duration
	// SMIDevice is the msr device of its CPU, if it is to count system management interrupts.
	SMIDevice string
	// ThreadsX16 is as in [wait.Guard].
	ThreadsX16 int64
}

// A Thread is one sampling thread. The goroutine that reads its samples may call its methods.
type Thread struct {
	spec    Spec
	process *Process
	sampler sampler
	grid    grid.Grid
	work    *sample.Work // nil without any

	begin, end int64 // of the window, as planned

	ready   chan struct{}
	done    chan error
	failure atomic.Pointer[[]string] // notes on why its samples stopped coming

	// The thread itself writes these: usage before done, and the rest before ready.
	settings rt.Settings
	check    sample.SettingsCheck
	observer *sample.Observer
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

// Start gives the thread its window.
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

// AbandonWork cuts short the work that is under way, and all that follows.
func (t *Thread) AbandonWork() {
	if t.work != nil {
		t.work.Abandon()
	}
}

// Done gives the thread's error, once, when it has returned.
func (t *Thread) Done() <-chan error { return t.done }

// Name is what reports call the thread.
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

// Settings returns what the kernel gave the thread.
func (t *Thread) Settings() rt.Settings { return t.settings }

// Grid returns the thread's deadlines.
func (t *Thread) Grid() grid.Grid { return t.grid }

// Rate returns the rate of the thread's deadlines.
func (t *Thread) Rate() ticker.Rate { return ticker.Rate{N: t.grid.N, Per: time.Duration(t.grid.Per)} }

// WorkSteps returns the amount of work in each cycle, as calibrated on its CPU.
func (t *Thread) WorkSteps() int64 {
	if t.work == nil {
		return 0
	}
	return t.work.Steps
}

// Usage returns what the thread has consumed. It is nil if that was not measured. Call it only after Done.
func (t *Thread) Usage() *result.Usage { return t.usage }

// SkipRunQueue spares the thread the reading of its waits, which the kernel's trace shows better.
func (t *Thread) SkipRunQueue() {
	if t.observer != nil { // that of an isolated job is out of reach
		t.observer.SkipRunQueue()
	}
}

// Unserved returns the deadlines of the window that are in none of the thread's samples.
func (t *Thread) Unserved(s Progress) account.Unserved { return t.sampler.unserved(s) }

// Maintain does the periodic work that the sampling thread cannot do itself. Call it in each round of reading.
func (t *Thread) Maintain(a *account.Account) { t.sampler.maintain(a) }

// Flush adds all that the thread has measured, and does not send as samples.
func (t *Thread) Flush(a *account.Account) { t.sampler.flush(a) }

// OnSpike receives each spike that has been kept, with its parts if there are any.
func (t *Thread) OnSpike(s *cause.Spike) { t.sampler.onSpike(s) }

// Polling returns nil unless the thread polls.
func (t *Thread) Polling(a *account.Account) *result.Polling { return t.sampler.polling(a) }

// firstDeadline returns the time before which the thread has no deadlines.
func (t *Thread) firstDeadline() int64 { return grid.Add(t.begin, int64(t.spec.Delay)) }

// observe opens the thread's own counters. It runs on the sampling thread, before finishSetup.
func (t *Thread) observe() {
	if t.process.Observe && t.Pinned() {
		t.observer = sample.OpenObserver()
	}
}

// finishSetup runs on the sampling thread, once that has its settings.
func (t *Thread) finishSetup() (err error) {
	if t.settings, err = rt.ReadSettings(); err != nil {
		return err
	}
	t.check.Reset(t.Pinned())
	if t.work != nil {
		t.work.Steps = sample.StepsFor(int64(t.spec.Work))
	}
	if t.work != nil && t.Pinned() {
		// Without a tail the work is nearly all that the thread does in user mode.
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

// finishSampling runs on the sampling thread, after its last sample.
func (t *Thread) finishSampling() {
	if !t.process.SkipUsage {
		t.usage = t.meter.stop()
	}
	if t.observer != nil {
		t.observer.Close()
	}
}
