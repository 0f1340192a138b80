package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/internal/sysnum"
)

const (
	// lead is how far ahead the window opens, so that every thread is waiting for it.
	lead = 10 * time.Millisecond
	// leadPerThread is added for each of Plan.Threads, which may be thousands and share a CPU.
	leadPerThread = 100 * time.Microsecond
)

// Start begins a run, and returns once every thread is set up. If ctx ends first, so does the run.
func Start(ctx context.Context, p Plan) (*Run, error) {
	if err := cmp.Or(p.Validate(), sysnum.Check()); err != nil {
		return nil, err
	}
	p.Root = cmp.Or(p.Root, machine.Host)
	r := &Run{plan: p, ending: Running, ended: make(chan struct{}), done: make(chan struct{})}
	r.host.hotplug = map[int]machine.HotplugWatch{}
	if err := r.setUp(); err != nil {
		return nil, errors.Join(err, r.crew.abort(), r.host.undos.Run())
	}
	r.openWindow()
	go r.collect(ctx)
	return r, nil
}

// setUp does all that comes before the window.
func (r *Run) setUp() (err error) {
	defer sched.Favour()() // a busy machine would stretch its tens of milliseconds of work
	p := &r.plan
	if p.Method.Watches {
		return r.setUpWatch()
	}
	if r.placement, err = place(p, &r.notes); err != nil {
		return err
	}
	mendIdleStates(p, &r.notes)
	if !p.SkipFigures {
		r.facts = p.Root.Inspect(r.placement.measured)
	}
	specs, err := r.placement.specs(p, &r.notes)
	if err != nil {
		return err
	}
	if err := r.host.prepare(p, r.placement, &r.notes); err != nil {
		return err
	}
	if err := r.launch(specs); err != nil {
		return err
	}
	if err := r.startAnalysis(); err != nil {
		return err
	}
	r.notes.addRefusals()
	r.host.retainHeap(p, &r.notes)
	r.noteUnusedSlack()
	for _, t := range r.tracks {
		t.hotplug = r.host.watchHotplug(p.Root, t.thread.Settings().CPUs)
	}
	if !p.SkipFigures || p.CStates == Disable {
		r.host.idle.begin(r.placement.pinned)
	}
	return nil
}

// launch gives every thread its memory, and then starts them one after another.
func (r *Run) launch(specs []method.Spec) error {
	p := &r.plan
	process := &method.Process{
		Root:         p.Root,
		Facts:        r.facts,
		Inherited:    r.placement.inherited,
		Threads:      len(specs),
		MemoryLocked: r.host.memoryLocked,
		Wire:         r.host.wire,
		Undos:        &r.host.undos,
		Observe:      p.findsCauses(),
		SkipUsage:    p.SkipFigures,
	}
	for _, spec := range specs {
		t, err := newTrack(p, process, spec)
		if err != nil {
			return err
		}
		r.tracks = append(r.tracks, t)
	}
	for _, t := range r.tracks {
		if err := r.crew.launch(t.thread); err != nil {
			return err
		}
	}
	return nil
}

// startAnalysis comes once the threads exist.
func (r *Run) startAnalysis() error {
	p := &r.plan
	if !p.findsCauses() {
		return nil
	}
	r.analysis = analysis.New(analysis.Options{
		Root:   p.Root,
		Facts:  r.facts,
		Limit:  p.RankOver,
		RunsGo: p.Method.RunsGo,
		Polls:  p.Method.Polls,
		Busy:   p.Spin != 0 || p.Work != 0,
	})
	pinned := true
	for _, t := range r.tracks {
		t.analysis = r.analysis.AddThread(t.thread.Settings(), t.figures.Spikes, t.thread.Explained)
		pinned = pinned && t.thread.Pinned()
	}
	switch {
	case p.Trace == analysis.Off, p.Trace == "" && !pinned:
		return nil
	case !pinned:
		return fmt.Errorf("trace %s needs each thread on a CPU of its own: name the CPUs", p.Trace)
	}
	return r.startRecord()
}

// startRecord begins to keep the kernel's record. By default it falls back to none.
func (r *Run) startRecord() error {
	missing, err := r.analysis.Record(r.plan.Trace)
	if err != nil && r.plan.Trace == "" {
		r.notes.refuse("no trace to name the causes of spikes", err)
		return nil
	}
	if err != nil {
		return err
	}
	r.notes.add(missing...)
	for _, t := range r.tracks {
		t.thread.SkipRunQueue()
	}
	return r.host.undos.Keep(r.closeRecord, nil)
}

func (r *Run) closeRecord() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.analysis.Close()
}

func (r *Run) noteUnusedSlack() {
	asked, got := r.plan.Slack, r.tracks[0].thread.Settings()
	if asked > 1 && (got.Policy.RealTime() || got.Slack != asked) {
		const text = "The slack of %v has no effect: the kernel applies none under a real-time policy, and a time.Ticker sleeps on other threads."
		r.notes.addf(text, asked)
	}
}

// openWindow fixes the window of deadlines, and gives it to the threads.
func (r *Run) openWindow() {
	p := &r.plan
	r.cpuFrom = machine.ProcessCPU()
	now := r.now()
	r.begin = now + int64(lead+time.Duration(len(p.Threads))*leadPerThread)
	if r.watch != nil { // no thread has to be told
		r.begin = now
		r.watch.Start(now)
	}
	if p.Align > 0 {
		r.begin = grid.Add(r.begin-r.begin%int64(p.Align), int64(p.Align))
	}
	r.start = time.Now().Add(time.Duration(r.begin - now)).UTC()
	r.end = grid.Never
	if p.Duration > 0 {
		r.end = grid.Add(r.begin, int64(p.Duration))
	}
	if r.host.wire != nil {
		r.host.wire.Arm(r.begin)
	}
	for _, t := range r.tracks {
		t.start(r.begin, r.end)
	}
}
