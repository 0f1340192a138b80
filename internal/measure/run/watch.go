package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/method"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/trace"
	"github.com/takt/takt/internal/measure/watch"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

const (
	// endCheckEvery is how often a watch checks whether the program has exited. That check takes longer than a read of the trace.
	endCheckEvery = 100 * time.Millisecond

	// Once a ring buffer of the trace has been fuller than the fraction maxBacklog, the pause between reads drops to shortPause.
	// Each read is then shorter, and delays the program's ordinary threads less.
	maxBacklog = 1.0 / 16
	shortPause = 10 * time.Millisecond
)

// A watchedProgram is the [source] of a run that watches another program through the kernel's trace. The run's mu guards watcher.
type watchedProgram struct {
	*Run
	watcher   *watch.Watcher
	recorder  *trace.Recorder          // reads the kernel's trace
	online    rt.CPUSet                // the CPUs that were online when the trace began
	inherited rt.CPUSet                // the CPUs that this process started with
	hotplug   []machine.HotplugMonitor // one monitor for each CPU in online

	// Only the collecting goroutine uses these.
	confinedTo   rt.CPUSet    // the CPUs that this process is confined to
	undoConfine  func() error // undoes that confinement; nil if there is none
	exited       bool         // the watched process has exited
	nextEndCheck int64        // when to check again whether it has exited
	readsOften   bool         // the pause between reads has dropped to shortPause
}

// checkWatch validates a plan for the method Watch. It rejects every setting that would change the program or the machine.
func (p *Plan) checkWatch() error {
	hasSettings := p.Cycle != method.Cycle{Rate: p.Rate} || len(p.CPUs) > 0 || p.Policy != "" || p.Priority != 0 || p.Slack != 0 ||
		p.CStates != "" || p.ExitLatency != 0 || p.BreakOn != 0 || p.TraceMark
	switch {
	case p.Target.PID <= 0:
		return errors.New("method watch needs the number of a process")
	case slices.Contains(p.Target.Threads, "") || slices.Contains(slices.Collect(maps.Keys(p.Target.Rates)), ""):
		return errors.New("the name of a thread to watch is empty")
	case hasSettings:
		return errors.New("a watch takes the program as it is, and no CPUs, policy or other setting for it")
	case p.Trace == result.TraceOff || !p.findsCauses():
		return errors.New("a watch sees the program through the kernel's trace, so that cannot be off")
	}
	rates := slices.Collect(maps.Values(p.Target.Rates))
	if p.Rate != (ticker.Rate{}) {
		rates = append(rates, p.Rate)
	}
	for _, rate := range rates {
		if err := p.Method.Check(method.Cycle{Rate: rate}); err != nil {
			return err
		}
	}
	return p.checkSettings()
}

// setUp changes nothing on the machine. It returns a lead of 0, because no thread has to be told when the window opens.
func (w *watchedProgram) setUp() (time.Duration, error) {
	p := &w.plan
	affinity, err := machine.OwnAffinity()
	if err := cmp.Or(err, p.Target.Check(p.Root)); err != nil {
		return 0, err
	}
	w.inherited = affinity.Inherited
	w.confinedTo = affinity.Inherited
	w.online = p.Root.CPUList("online")
	if len(w.online) == 0 {
		return 0, errors.New("cannot tell which CPUs are online; mount /sys")
	}
	// Allocating the rings can stall a CPU for tens of milliseconds, on a kernel that does not preempt.
	w.host.undos = append(w.host.undos, w.restoreAffinity)
	w.moveTo(watch.SpareNow(p.Root, p.Target.PID, w.inherited))
	w.facts = p.Root.Inspect(w.online)
	w.analysis = analysis.New(analysis.Options{
		Root:  p.Root,
		Facts: w.facts,
		Limit: result.TightestMax(p.Limits, true, time.Duration(analysis.DefaultThreshold)),
	})
	recorder, missing, err := w.analysis.StartTraceFeed(p.Trace, w.online)
	if err != nil {
		return 0, fmt.Errorf("watching needs the kernel's trace: %w", err)
	}
	w.recorder = recorder
	w.notes.add(missing...)
	for _, cpu := range w.online {
		w.hotplug = append(w.hotplug, w.host.monitorHotplug(p.Root, rt.CPUSet{cpu}))
	}
	target := p.Target
	target.Rate = p.Rate
	target.Limits = p.Limits
	w.watcher = watch.New(p.Root, target, recorder, w.analysis, w.online)
	if p.Stream {
		w.watcher.KeepCycles()
	}
	w.host.undos = append(w.host.undos, w.closeTrace)
	return 0, nil
}

func (w *watchedProgram) open()               { w.watcher.Start(w.begin) }
func (w *watchedProgram) needsPriority() bool { return true }
func (w *watchedProgram) release() error      { return nil }

// follow implements [source]. Between reads it sleeps on Go's timers, and not in a system call. After each sleep in a system call,
// the runtime's sysmon thread would wake about fifty times, and interrupt the program each time.
func (w *watchedProgram) follow(ctx context.Context) (result.Ending, error) {
	w.raiseRuntimePriority()
	for now := w.now(); now < w.end && ctx.Err() == nil && !w.exited; now = w.now() {
		pause := analysis.ReadEvery
		if w.readsOften {
			pause = shortPause
		}
		time.Sleep(min(pause, time.Duration(w.end-now)))
		w.read()
	}
	ending := w.closeWindow()
	w.finish()
	return ending, nil
}

// raiseRuntimePriority raises the Go runtime's threads above the program's ordinary threads, so that the collecting goroutine never
// waits for a starved runtime thread.
func (w *watchedProgram) raiseRuntimePriority() {
	undo := sched.RaiseAllPriorities()
	w.host.undos = append(w.host.undos, func() error {
		undo()
		return nil
	})
}

// read passes the trace's new events to the watcher, checks whether the program has exited, and moves this process to CPUs that the
// program leaves free.
func (w *watchedProgram) read() {
	now := w.now()
	w.mu.Lock()
	w.watcher.Read(now, w.end)
	w.mu.Unlock()
	if now >= w.nextEndCheck {
		w.nextEndCheck = now + int64(endCheckEvery)
		w.exited = w.watcher.Ended()
	}
	if !w.readsOften && w.recorder.Backlog() > maxBacklog {
		w.readsOften = true
		w.raiseRuntimePriority() // the runtime may have started more threads by now
	}
	w.moveTo(w.watcher.Spare(w.inherited))
}

// moveTo confines this process to cpus, unless cpus is nil. A refusal is ignored: the watcher may then share the program's CPUs.
func (w *watchedProgram) moveTo(cpus rt.CPUSet) {
	if cpus == nil || slices.Equal(cpus, w.confinedTo) || w.restoreAffinity() != nil {
		return
	}
	w.confinedTo = cpus
	w.undoConfine, _ = rt.Confine(cpus)
}

func (w *watchedProgram) restoreAffinity() error {
	undoConfine := w.undoConfine
	w.undoConfine = nil
	if undoConfine == nil {
		return nil
	}
	return undoConfine()
}

// finish keeps reading after the window has closed, until the window's last cycles have ended or watch.Timeout has passed.
func (w *watchedProgram) finish() {
	for timeout := watch.Timeout + analysis.ReadEvery; ; timeout -= analysis.ReadEvery {
		w.read()
		w.mu.Lock()
		unfinished := w.watcher.Unfinished()
		w.mu.Unlock()
		if !unfinished || timeout < 0 {
			return
		}
		time.Sleep(analysis.ReadEvery)
	}
}

func (w *watchedProgram) close() {
	notes, faults := w.watcher.Close()
	if w.exited {
		notes = append(notes, "The process has exited. Only its parent can tell whether it failed.")
		running := w.watcher.Running()
		if len(running) > 0 {
			faults = append(faults, fmt.Sprintf("It has left its process %d behind. Watch that with --pid.", running[0]))
		}
	}
	if slices.ContainsFunc(w.hotplug, machine.HotplugMonitor.WentOffline) || !slices.Equal(w.online, w.plan.Root.CPUList("online")) {
		faults = append(faults, "A CPU went offline or came online during the run, so part of the program may have gone unseen.")
	}
	w.noteClosing(notes, faults)
}

// fill implements [source]. The only setting that it reports is the CPUs on which threads woke, since the program chooses the other
// settings itself.
func (w *watchedProgram) fill(r *result.Result, full bool) {
	w.watcher.Fill(r, full)
	if r.Ending == result.Running {
		r.Notes = append(r.Notes, w.watcher.Faults()...)
	}
}

func (w *watchedProgram) ranking(period int64) *result.Ranking {
	return w.analysis.RankingOf(w.watcher.Ranked(), period)
}

func (w *watchedProgram) readSamples(_ int, take func(*Sample)) sample.Dropped {
	w.mu.Lock()
	cycles, lost := w.watcher.TakeCycles()
	w.mu.Unlock()
	var s Sample
	for _, c := range cycles {
		s = Sample{Sample: sample.Sample{Start: c.Start, Late: c.Late, Missed: c.Missed}, TID: c.TID, CPU: c.CPU}
		take(&s)
	}
	return lost
}
