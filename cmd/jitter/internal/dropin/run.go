package dropin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/undo"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// ErrLockMemory marks the one error for which cyclictest exits with 255.
var ErrLockMemory = errors.New("-m")

// A Run is one measurement.
type Run struct {
	*Options
	Stdout, Stderr io.Writer
	Rows           int // of the terminal; 0 for a pipe or a file

	root       machine.Root // for the msr devices; tests set it
	out        *bufio.Writer
	threads    []*thread
	wire       *engine.Tripwire
	undos      undo.Stack
	spikes     []spike
	spikeCount int64
	start, end time.Time
	ending     jitter.Ending
	drawn      int
	drawnMax   int64
	statusFile string
}

// Measure runs until ctx ends or the options say so, and prints the summary. If it
// returns done, the histogram and the JSON can be written, whatever the error.
func (r *Run) Measure(ctx context.Context) (done bool, err error) {
	r.out = bufio.NewWriter(r.Stdout)
	status := listenForStatus()
	defer r.endStatus(status)
	timeUp := false
	if err = r.prepare(); err == nil {
		done = true
		end := r.begin()
		r.collect(ctx, end, status)
		timeUp = r.clock.Now() >= end
	}
	for _, t := range r.threads {
		t.sampler.Stop()
	}
	for _, t := range r.threads {
		err = errors.Join(err, <-t.done)
	}
	err = errors.Join(err, r.undos.Run())
	if r.end = time.Now(); done {
		enough := r.drain()
		r.ending = r.endingOf(timeUp || enough)
		r.printEnd()
	}
	return done, errors.Join(err, r.out.Flush())
}

// endingOf says how the run ended. A signal is the proper end of one without -D or -l.
func (r *Run) endingOf(reachedEnd bool) jitter.Ending {
	switch {
	case r.wire != nil && r.wire.Tripped():
		return jitter.Broke
	case r.changed():
		_, _ = fmt.Fprintln(r.Stderr, "WARN: a thread was moved to another CPU or policy, which ended the run")
		return jitter.Disturbed
	case !reachedEnd && (r.duration > 0 || r.loops > 0):
		return jitter.Interrupted
	}
	return jitter.Complete
}

// changed reports whether some thread no longer has the settings that it began with.
func (r *Run) changed() bool {
	return slices.ContainsFunc(r.threads, func(t *thread) bool { return t.sampler.Settings.Changed() })
}

func (r *Run) prepare() error {
	inherited, errInherited := rt.InheritedCPUs()
	allowed, errAllowed := rt.AllowedCPUs()
	if err := errors.Join(errInherited, errAllowed); err != nil {
		return err
	}
	plans, err := r.plans(inherited, allowed)
	if err != nil {
		return err
	}
	if r.smp && (r.affinity != nil || r.Options.threads != 1) {
		_, _ = fmt.Fprintln(r.Stderr, "WARN: -S overrides -a and -t")
	}
	var pinned rt.CPUSet
	for _, p := range plans {
		if p.cpu >= 0 {
			pinned = append(pinned, p.cpu)
		}
	}
	if err := r.tune(pinned, inherited, allowed); err != nil {
		return err
	}
	for i, p := range plans {
		t := r.newThread(i, p)
		if err := t.launch(inherited); err != nil {
			return err
		}
		r.threads = append(r.threads, t)
	}
	if err := r.undos.Keep(rt.RetainHeap()); err != nil {
		_, _ = fmt.Fprintln(r.Stderr, "WARN: freeing memory will interrupt the measured CPUs:", err)
	}
	r.printBeginning(len(allowed))
	return nil
}

// tune makes the changes to the process and the machine.
func (r *Run) tune(pinned, inherited, allowed rt.CPUSet) error {
	_, _ = rt.Idle{}.Restore() // what a killed run left disabled would flatter this one
	choice, err := machine.Host.ChooseCPUs(pinned, inherited)
	if err == nil && r.mainAffinity != "" {
		choice.Others, err = cpuList(r.mainAffinity, inherited, allowed)
	}
	if err == nil && len(choice.Others) > 0 {
		err = r.undos.Keep(rt.Confine(choice.Others))
	}
	if err == nil && r.breakAt > 0 {
		if r.wire = (&engine.Tripwire{Limit: (r.breakAt+1)*r.unit - 1}); r.traceMark {
			var trace machine.Trace
			trace, err = machine.Host.ConnectTrace()
			r.wire.Marker, r.wire.Switch = trace.Marker.Fd(), trace.Switch.Fd()
			r.wire.Mark = fmt.Appendf(nil, "hit latency threshold (%d)\n", r.breakAt)
			err = r.undos.Keep(trace.Close, err)
		}
	}
	for _, cpu := range choice.Measured {
		if states := (rt.Idle{}).States(cpu); err == nil && r.deepestIdle > -2 && int(r.deepestIdle) < len(states) {
			limit := time.Duration(-1)
			if r.deepestIdle >= 0 {
				limit = states[r.deepestIdle].ExitLatency
			}
			err = r.undos.Keep(rt.Idle{}.Disable(rt.CPUSet{cpu}, limit))
		}
	}
	if err != nil {
		return err
	}
	if r.lockMemory {
		if err := r.undos.Keep(rt.LockMemory()); err != nil {
			return fmt.Errorf("%w: %w", ErrLockMemory, err)
		}
	}
	return nil
}

// begin starts the threads, and returns when their run ends. Like cyclictest's, and
// unlike jitter's own, their deadlines count from their start.
func (r *Run) begin() rt.Time {
	const lead = 5 * time.Millisecond
	r.start = time.Now()
	from, end := r.clock.Now().Add(lead+time.Duration(len(r.threads))*100*time.Microsecond), rt.Time(grid.Never)
	if r.secAligned >= 0 {
		from = (from/1e9 + 1) * 1e9
	}
	if r.duration > 0 {
		end = from.Add(r.duration)
	}
	if r.wire != nil {
		r.wire.Arm(int64(from))
	}
	for i, t := range r.threads {
		offset := int64(i) * 61 % t.interval // threads that start one after another do not wake together
		if r.aligned >= 0 {
			offset = int64(i) * r.aligned
		} else if r.secAligned >= 0 {
			offset = r.secAligned
		}
		t.sampler.Grid.Phase = int64(from) + 1000*offset
		t.sampler.Start(t.sampler.Grid.Phase, int64(end))
	}
	return end
}

func (r *Run) collect(ctx context.Context, end rt.Time, status statusSignals) {
	pause := min(time.Duration(r.interval)*time.Microsecond*time.Duration(r.threads[0].sampler.Ring.Size()/8), 50*time.Millisecond)
	if r.wire != nil || r.verbose {
		pause = min(pause, 10*time.Millisecond)
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for ctx.Err() == nil && r.clock.Now() < end {
		timer.Reset(min(pause, end.Sub(r.clock.Now())))
		select {
		case <-timer.C:
		case <-ctx.Done():
		case signal := <-status:
			r.drain()
			r.printStatus(signal)
		}
		if r.drain() || r.changed() || (r.wire != nil && r.wire.Tripped()) {
			return
		}
		if r.redraw(); r.out.Flush() != nil && r.verbose {
			return // the reader has gone
		}
	}
}

// drain collects the samples, and reports whether a thread has all that it needs.
func (r *Run) drain() (enough bool) {
	for _, t := range r.threads {
		t.sampler.Ring.Drain(func(s *engine.Sample) {
			if !t.enough {
				r.add(t, s)
			}
		})
		r.addDropped(t)
		enough = enough || t.enough
	}
	return enough
}
