package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/measure/watch"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// This file holds what differs in a run that watches another program. It has a watcher in place of a crew and its tracks.

const (
	// endCheckEvery is how often a watch sees whether the program has exited, which takes longer than a round of reading.
	endCheckEvery = 100 * time.Millisecond

	// Once a ring has been this full, the rounds of reading are shorter, so that each delays the program's ordinary threads less.
	mostBacklog  = 1.0 / 16
	hurriedRound = 10 * time.Millisecond
)

// A watching is the part of a run that watches. The run's mu guards the watcher.
type watching struct {
	*watch.Watcher
	record  *trace.Recorder
	online  rt.CPUSet // as the record began
	hotplug []machine.HotplugWatch

	// Only the collecting goroutine uses these.
	place        rt.CPUSet // where the process is
	leave        func() error
	ended        bool
	nextEndCheck int64
	hurried      bool
}

// checkWatch refuses all that would change the program or the machine.
func (p *Plan) checkWatch() error {
	sets := p.Cycle != method.Cycle{} || len(p.CPUs) > 0 || p.Policy != "" || p.Priority != 0 || p.Slack != 0 || p.CStates != "" ||
		p.ExitLatency != 0 || p.BreakOn != 0 || p.TraceMark
	switch {
	case p.Target.PID <= 0:
		return errors.New("method watch needs the number of a process")
	case slices.Contains(p.Target.Threads, ""):
		return errors.New("the name of a thread to watch is empty")
	case sets:
		return errors.New("a watch takes the program as it is, and no rate, CPUs, policy or other setting for it")
	case p.Trace == analysis.Off || !p.findsCauses():
		return errors.New("a watch sees the program through the kernel's trace, so that cannot be off")
	}
	return p.checkSettings()
}

// setUpWatch does all that comes before the window. It changes nothing on the machine.
func (r *Run) setUpWatch() error {
	p := &r.plan
	affinity, err := machine.OwnAffinity()
	if err := cmp.Or(err, p.Target.Check(p.Root)); err != nil {
		return err
	}
	w := &watching{online: p.Root.CPUList("online"), place: affinity.Inherited}
	if len(w.online) == 0 {
		return errors.New("cannot tell which CPUs are online; mount /sys")
	}
	r.placement.inherited = affinity.Inherited
	r.facts = p.Root.Inspect(w.online)
	r.analysis = analysis.New(analysis.Options{Root: p.Root, Facts: r.facts, Limit: p.RankOver})
	record, missing, err := r.analysis.RecordFeed(p.Trace, w.online)
	if err != nil {
		return fmt.Errorf("watching needs the kernel's trace: %w", err)
	}
	r.notes.add(missing...)
	for _, cpu := range w.online {
		w.hotplug = append(w.hotplug, r.host.watchHotplug(p.Root, rt.CPUSet{cpu}))
	}
	w.Watcher = watch.New(p.Root, p.Target, record, r.analysis, w.online)
	if p.Stream {
		w.KeepCycles()
	}
	w.record = record
	r.watch = w
	r.host.undos = append(r.host.undos, r.closeRecord, w.comeBack)
	return nil
}

// followWatch reads until the run is over. It sleeps in the kernel, as Go's timers would need another thread to run.
func (r *Run) followWatch(ctx context.Context) Ending {
	r.favourRuntime()
	for now := r.now(); now < r.end && ctx.Err() == nil && !r.watch.ended; now = r.now() {
		pause := analysis.ReadEvery
		if r.watch.hurried {
			pause = hurriedRound
		}
		_ = rt.Monotonic.SleepUntil(rt.Time(min(now+int64(pause), r.end))) // at worst, the round comes early
		r.readWatch()
	}
	ending := r.closeWindow()
	r.finishWatch()
	return ending
}

// favourRuntime puts Go's other threads ahead of the program's ordinary ones, lest the reading wait for one that is starved.
func (r *Run) favourRuntime() {
	undo := sched.FavourAll()
	r.host.undos = append(r.host.undos, func() error {
		undo()
		return nil
	})
}

// readWatch is one round of reading.
func (r *Run) readWatch() {
	w := r.watch
	now := r.now()
	r.mu.Lock()
	w.Read(now, r.end)
	r.mu.Unlock()
	if now >= w.nextEndCheck {
		w.nextEndCheck = now + int64(endCheckEvery)
		w.ended = w.Ended()
	}
	if !w.hurried && w.record.Backlog() > mostBacklog {
		w.hurried = true
		r.favourRuntime() // it may have more threads by now
	}
	w.moveTo(w.Spare(r.placement.inherited))
}

// moveTo keeps the process on some CPUs. If the kernel refuses, the program only has to share its own.
func (w *watching) moveTo(cpus rt.CPUSet) {
	if slices.Equal(cpus, w.place) || w.comeBack() != nil {
		return
	}
	w.place = cpus
	w.leave, _ = rt.Confine(cpus)
}

func (w *watching) comeBack() error {
	leave := w.leave
	w.leave = nil
	if leave == nil {
		return nil
	}
	return leave()
}

// finishWatch reads on after the window has closed, until its last deadlines are served.
func (r *Run) finishWatch() {
	for patience := watch.Patience + analysis.ReadEvery; ; patience -= analysis.ReadEvery {
		r.readWatch()
		r.mu.Lock()
		owed := r.watch.Owed()
		r.mu.Unlock()
		if !owed || patience < 0 {
			return
		}
		_ = rt.Monotonic.SleepUntil(rt.Now().Add(analysis.ReadEvery))
	}
}

// close makes the figures final. Its faults say why they are not what they claim.
func (w *watching) close(root machine.Root) (notes, faults []string) {
	notes, faults = w.Close()
	if w.ended {
		notes = append(notes, "The process has exited. Only its parent can tell whether it failed.")
	}
	if slices.ContainsFunc(w.hotplug, machine.HotplugWatch.WentOffline) || !slices.Equal(w.online, root.CPUList("online")) {
		faults = append(faults, "A CPU went offline or came online during the run, so part of the program may have gone unseen.")
	}
	return notes, faults
}

// report adds the watched threads.
func (w *watching) report(to *Report) {
	to.CPUs = w.CPUs()
	if to.Ending == Running {
		to.Notes = append(to.Notes, w.Faults()...)
	}
	for _, row := range w.Rows() {
		t := Thread{Name: row.Name, CPU: row.CPU, Settings: row.Settings, Figures: row.Figures, Latest: row.Latest, Watched: &row.Traits}
		if row.Period > 0 {
			t.Rate = ticker.Every(row.Period)
		}
		to.Threads = append(to.Threads, t)
	}
}

// TakeCycles is [Run.ReadSamples] for a watch, which has one stream for all its threads.
func (r *Run) TakeCycles() ([]watch.Cycle, sample.Dropped) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.watch.TakeCycles()
}
