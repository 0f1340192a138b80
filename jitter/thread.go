package jitter

import (
	"fmt"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A thread is one sampling thread and the collector of its samples.
type thread struct {
	*collector
	config        rt.Config
	job           *engine.Work
	workTime      time.Duration // what the job is to take
	relative      bool          // its deadlines follow its cycles, and not the grid
	method        method
	grid          grid.Grid
	id            int
	wire          *engine.Tripwire
	causes, spins bool

	idleFrom []rt.IdleState
	idle     []IdleState
	hotplug  machine.HotplugWatch

	ready chan struct{}
	done  chan error
	// The run writes these once it has stopped the thread.
	returned bool // done has been received
	hasUsage bool // it returned in time, so its usage is the window's
	final    bool // the window is accounted for, and later samples are ignored

	// The thread itself writes these: usage before done, and the rest before ready.
	settings  rt.Settings
	from      rt.Time
	usageFrom machine.Usage
	check     *engine.SettingsCheck
	witness   *engine.Observer
	counters  *machine.Counters
	usage     Usage
}

// A method waits for deadlines and pushes a sample for each that it serves.
type method interface {
	// run calls opened on the sampling thread, then samples, then calls closed.
	run(t *thread) error
	// start says when the window opens and closes. Samples outside it are ignored.
	start(begin, end int64)
	// stop ends run once it has accounted for the deadlines that have passed.
	stop()
}

func newThread(c Config, config rt.Config) *thread {
	g := grid.Grid{N: c.Rate.N, Per: int64(c.Rate.Per)}
	if c.Method == Ticker { // which knows only whole nanoseconds
		g = grid.Grid{N: 1, Per: g.At(1)}
	}
	// The ring holds two seconds of samples, within bounds.
	t := &thread{
		collector: newCollector(int(min(max(g.Last(2e9), 1<<10), 1<<14)), c.Work > 0),
		config:    config, grid: g, causes: !c.SkipCauses, spins: c.Spin != 0, relative: c.Method == Relative,
		check: new(engine.SettingsCheck), ready: make(chan struct{}), done: make(chan error, 1),
	}
	if c.Work > 0 {
		t.job = new(engine.Work)
		t.workTime = c.Work
	}
	switch c.Method {
	case Callback:
		t.method = &callbackMethod{loop: ticker.Loop{Spin: c.Spin, Thread: config}}
	case Ticker:
		t.method = &tickerMethod{quit: make(chan struct{})}
	default:
		t.method = &samplerMethod{engine.Sampler{Grid: g, Ring: t.ring, Work: t.job, Tail: engine.NewTail(int64(c.Spin)), Relative: c.Method == Relative}}
	}
	return t
}

// launch starts the thread, and returns once it is set up.
func (t *thread) launch() error {
	go func() { t.done <- t.method.run(t) }()
	select {
	case <-t.ready:
		return nil
	case err := <-t.done:
		return err
	}
}

func (t *thread) opened() (err error) {
	if t.settings, err = rt.ReadSettings(); err != nil {
		return err
	}
	t.check.Reset(len(t.config.CPUs) > 0)
	if t.job != nil {
		t.job.Steps = engine.StepsFor(int64(t.workTime))
	}
	if t.causes && len(t.config.CPUs) > 0 {
		t.witness = engine.OpenObserver()
	}
	if t.job != nil && len(t.config.CPUs) > 0 {
		// Without a tail the work is nearly all that the thread does in user mode.
		t.counters = machine.OpenCounters(!t.spins)
		t.job.Counted = t.spins && t.counters != nil
	}
	t.from, t.usageFrom = rt.Now(), machine.ThreadUsage()
	close(t.ready)
	return nil
}

func (t *thread) closed() {
	counts := t.counters.Close()
	now, from := machine.ThreadUsage(), t.usageFrom
	t.usage = Usage{
		Wall: Nanos(rt.Now() - t.from), CPU: Nanos(now.CPU - from.CPU),
		User: Nanos(now.User - from.User), System: Nanos(now.System - from.System),
		Voluntary: Count(now.Voluntary - from.Voluntary), Involuntary: Count(now.Involuntary - from.Involuntary),
		MinorFaults: Count(now.Minor - from.Minor), MajorFaults: Count(now.Major - from.Major), Migrations: Unknown,
		CPUCycles: Unknown, Instructions: Unknown, CacheMisses: Unknown,
	}
	if from.Migrations >= 0 && now.Migrations >= 0 {
		t.usage.Migrations = Count(now.Migrations - from.Migrations)
	}
	for i, to := range []*Count{&t.usage.CPUCycles, &t.usage.Instructions, &t.usage.CacheMisses} {
		if n := counts[i]; n >= 0 {
			*to = Count(n)
		}
	}
	if t.witness != nil {
		t.witness.Close()
	}
}

func (t *thread) name() string {
	if len(t.config.CPUs) == 0 {
		return "goroutine"
	}
	return fmt.Sprintf("cpu%d", t.settings.CPUs[0])
}

// drain collects the samples in the ring, cut to the window that closes at end.
func (t *thread) drain(end int64) {
	t.ring.Drain(func(s *engine.Sample) {
		oldest, newest := s.Start-s.Late, s.Start-s.Own()
		if oldest >= end || newest < t.stats.Begin || t.final {
			return
		}
		if oldest < t.stats.Begin || newest >= end {
			first, last := t.grid.First(max(oldest, t.stats.Begin)), t.grid.Last(min(newest, end-1))
			if last < first {
				return
			}
			s.Due, s.Late, s.Missed = t.grid.At(last), s.Start-t.grid.At(first), last-first
		}
		t.add(s)
	})
}

func (t *thread) result(end int64, whole, ended bool) Thread {
	s := t.settings
	r := Thread{
		Name: t.name(), CPU: Unknown, Policy: s.Policy, Priority: Count(s.Priority), Slack: Nanos(s.Slack), Slice: Nanos(s.Slice),
		Rate: ticker.Rate{N: t.grid.N, Per: time.Duration(t.grid.Per)},
	}
	if len(t.config.CPUs) > 0 {
		r.CPU = Count(s.CPUs[0])
	}
	if t.job != nil {
		r.WorkSteps = Count(t.job.Steps)
	}
	if ended && t.hasUsage && t.usage.Wall > 0 {
		r.Usage, r.Idle = new(t.usage), t.idle
	}
	t.fill(&r, end-t.stats.Begin, whole)
	return r
}
