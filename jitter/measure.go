package jitter

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/jitter/internal/activity"
	"github.com/takt/takt/rt"
)

// lead is how far ahead the window opens, so that every thread is waiting for it.
const lead = 10 * time.Millisecond

// Measure runs a measurement and returns its result. If ctx ends first, the
// result covers the time until then, and is incomplete unless Duration was 0.
//
// For as long as it runs it locks the process's memory and, where any CPU is left,
// keeps the process's other threads off the measured ones (for Callback and Ticker,
// only under a real-time policy). With the other methods it also calls [rt.RetainHeap], so that
// the runtime does not interrupt the measured CPUs. It stops its threads with SIGURG, so a program
// that ignores that signal waits up to a period longer.
func Measure(ctx context.Context, c Config) (*Result, error) {
	run, err := Start(ctx, c)
	if err != nil {
		return nil, err
	}
	return run.Wait()
}

// A Run is a measurement under way. Its methods are safe for concurrent use.
type Run struct {
	config  Config
	root    machine.Root
	wire    *engine.Tripwire  // nil without BreakOn
	monitor *activity.Monitor // nil with SkipCauses
	base    Result            // what is known from the start
	threads []*thread
	undos   undo.Stack
	shared  bool // the process's other threads run on the measured CPUs
	refused []refusal
	cpuFrom time.Duration

	nextIdleCheck rt.Time

	mu         sync.Mutex // guards the collectors, and these:
	begin, end int64      // the window of deadlines
	ending     Ending
	cpuTime    time.Duration
	disturbed  bool

	ended, done chan struct{} // the figures are final; the changes are undone
	err         error
}

// Start begins what [Measure] does, and returns once every thread is set up.
func Start(ctx context.Context, c Config) (*Run, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	r := &Run{config: c, root: cmp.Or(c.root, machine.Host), ending: Running, ended: make(chan struct{}), done: make(chan struct{}), base: Result{
		Format: Format, Tool: "takt " + Version(), Asked: c.settings(), Obtained: c.settings(),
	}}
	configs, err := r.prepare()
	for i, config := range configs {
		t := newThread(c, config)
		t.id, t.wire = i, r.wire
		r.threads = append(r.threads, t)
	}
	for i, t := range r.threads {
		if err = t.launch(); err != nil {
			r.threads = r.threads[:i]
			break
		}
	}
	if err != nil {
		return nil, errors.Join(err, r.stopThreads(ctx, false), r.undos.Run())
	}
	if c.Work > 0 {
		r.base.Obtained["work_steps"] = strconv.FormatInt(r.threads[0].job.Steps, 10)
	}
	r.silence()
	r.readBack(r.threads[0].settings)
	for _, t := range r.threads {
		t.idleFrom = r.idleStates(t)
		r.watchHotplug(t)
	}
	if r.monitor != nil {
		var watched []activity.Thread
		for _, t := range r.threads {
			watched = append(watched, activity.Thread{Spikes: t.spikes, Settings: t.settings, Pinned: len(t.config.CPUs) > 0})
		}
		r.monitor.Prepare(watched, r.shared && !r.threads[0].settings.Policy.RealTime())
	}

	r.cpuFrom, r.base.Start = machine.ProcessCPU(), time.Now().Add(lead).UTC()
	r.begin, r.end = int64(rt.Now().Add(lead)), grid.Never
	if c.Duration > 0 {
		r.end = grid.Add(r.begin, int64(c.Duration))
	}
	if r.wire != nil {
		r.wire.Arm(r.begin)
	}
	for _, t := range r.threads {
		t.stats.Begin = r.begin
		t.method.start(r.begin, r.end)
	}
	go r.collect(ctx)
	return r, nil
}

// collect is the one collector: it empties the rings until the run is over.
func (r *Run) collect(ctx context.Context) {
	defer close(r.done)
	pause := min(r.config.Rate.Offset(int64(r.threads[0].ring.Size()/8)), 100*time.Millisecond)
	if r.wire != nil {
		pause = min(pause, 5*time.Millisecond)
	}
	var investigation sync.WaitGroup
	stopped := make(chan bool, 1)
	if r.monitor != nil {
		investigation.Go(func() { r.monitor.Run(rt.Time(r.begin), r.drain, stopped) })
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for now := rt.Now(); now < rt.Time(r.end) && ctx.Err() == nil && !r.tripped() && !r.changed(); now = rt.Now() {
		timer.Reset(min(pause, rt.Time(r.end).Sub(now)))
		select {
		case <-timer.C:
			r.drain()
			r.checkIdleStates()
		case <-ctx.Done():
		}
	}
	// The window closes before the threads hear of it, so each can account for all of it.
	ending := Complete
	r.mu.Lock()
	if now := int64(rt.Now()); now < r.end {
		if r.end = max(now, r.begin); r.config.Duration > 0 {
			ending = Interrupted
		}
	}
	r.mu.Unlock()
	err := r.stopThreads(ctx, ending == Complete && !r.tripped() && !r.changed())
	cpuTime := machine.ProcessCPU() - r.cpuFrom
	r.closeWindow()
	for _, t := range r.threads {
		t.idle = r.idleUse(t.idleFrom, r.idleStates(t))
	}
	stopped <- ctx.Err() != nil
	investigation.Wait()
	r.mu.Lock()
	if r.ending, r.cpuTime = ending, cpuTime; r.tripped() {
		r.ending = Broke
		r.note("The run broke off when %s began a cycle %v late%s.", r.threads[r.wire.ID].name(), Nanos(r.wire.Late),
			map[bool]string{true: "; the trace is marked there, and stopped"}[r.config.TraceMark])
	}
	r.mu.Unlock()
	close(r.ended)
	r.err = errors.Join(err, r.freeStuckThreads(), r.undos.Run())
}

func (r *Run) tripped() bool { return r.wire != nil && r.wire.Tripped() }

func (r *Run) drain() {
	for _, t := range r.threads {
		r.mu.Lock()
		t.drain(r.end)
		r.mu.Unlock()
	}
}

// Invalidate says that the run is not what its report would claim, as when a load
// beside it has stopped. The result keeps the note, and cannot pass. Call it before Wait.
func (r *Run) Invalidate(note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disturbed = true
	r.note("%s", note)
}

// Done is closed when the run has ended and its changes are undone.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns the result once the run has ended. An error says that something
// could not be restored; the result is whole all the same.
func (r *Run) Wait() (*Result, error) {
	<-r.ended
	result := r.Snapshot()
	<-r.done
	return result, r.err
}

// Snapshot returns the whole result so far.
func (r *Run) Snapshot() *Result {
	result := r.result(true)
	findPatterns(result.Threads)
	result.Judge(r.config.Limits...)
	return result
}

// Progress returns the figures so far, cheaply: no histograms, drift, timeline,
// spikes or limits.
func (r *Run) Progress() *Result {
	result := r.result(false)
	result.Judge()
	return result
}

func (r *Run) result(whole bool) *Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := r.base
	result.Notes, result.Machine = slices.Clone(result.Notes), maps.Clone(result.Machine)
	result.Asked, result.Obtained = maps.Clone(result.Asked), maps.Clone(result.Obtained)
	end := max(min(r.end, int64(rt.Now())), r.begin)
	result.Ending, result.Duration, result.CPUTime = r.ending, Nanos(end-r.begin), Nanos(r.cpuTime)
	if r.ending == Running {
		result.CPUTime = Nanos(machine.ProcessCPU() - r.cpuFrom)
	}
	if r.disturbed && r.ending != Running {
		result.Ending = Disturbed
	}
	for _, t := range r.threads {
		t.drain(r.end)
		result.Threads = append(result.Threads, t.result(end, whole, r.ending != Running))
	}
	return &result
}
