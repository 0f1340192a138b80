package run

import (
	"cmp"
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

	// The reading yields to the program's threads until a ring is this full. From then on it goes ahead of the
	// ordinary ones, lest it lose their wake-ups, in rounds that are short and so delay them little.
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
	unfavour     func() // nil unless the reading has had to go ahead of other work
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
	if w.unfavour == nil && w.record.Backlog() > mostBacklog {
		w.unfavour = sched.Favour()
	}
	w.moveTo(w.Spare(r.placement.inherited))
}

// pause returns the time between two rounds of reading.
func (w *watching) pause() time.Duration {
	if w.unfavour != nil {
		return hurriedRound
	}
	return analysis.ReadEvery
}

func (w *watching) relax() {
	if w.unfavour != nil {
		w.unfavour()
	}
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
	defer r.watch.relax()
	for patience := watch.Patience + analysis.ReadEvery; ; patience -= analysis.ReadEvery {
		r.readWatch()
		r.mu.Lock()
		owed := r.watch.Owed()
		r.mu.Unlock()
		if !owed || patience < 0 {
			return
		}
		time.Sleep(analysis.ReadEvery)
	}
}

// close makes the figures final. Its faults say why they are not what they claim.
func (w *watching) close(root machine.Root) (notes, faults []string) {
	notes, faults = w.Close()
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
