// Package run carries out one measurement: it prepares the machine, launches a method's threads, holds
// them to one window, drains their samples, and stops them. Times are nanoseconds.
//
// A [Run] only orders the steps. A placement chooses the CPUs, a host holds what is changed and undoes it,
// a crew starts and stops the threads, and a track keeps each one's figures. None of those knows the Run.
package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/internal/units"
)

// An Ending says how a run ended.
type Ending string

// The ways in which a run ends.
const (
	Complete    Ending = "complete"
	Interrupted Ending = "interrupted"
	Broke       Ending = "broke"
	Disturbed   Ending = "disturbed"
	Running     Ending = "running"
)

// A Run is a measurement under way. Its methods are safe for concurrent use.
type Run struct {
	// These are fixed once Start returns.
	plan      Plan
	placement placement
	facts     machine.Facts
	start     time.Time
	begin     int64 // of the window of deadlines
	cpuFrom   time.Duration

	// Only the collecting goroutine changes these.
	host host
	crew crew

	mu        sync.Mutex // guards the rest
	tracks    []*track
	watch     *watching          // nil unless the method watches
	analysis  *analysis.Analysis // nil unless causes are found
	notes     notes
	end       int64
	ending    Ending
	disturbed bool
	cpuTime   time.Duration     // once it has ended
	idleUse   map[int][]IdleUse // once it has ended

	ended, done chan struct{} // the figures are final; the changes are undone
	err         error
}

func (r *Run) now() int64 { return int64(r.plan.Clock.Now()) }

// collect follows the run until it is over, and then ends it.
func (r *Run) collect(ctx context.Context) {
	defer close(r.done)
	if r.watch != nil || r.mustKeepUp() {
		defer sched.Favour()()
	}
	var ending Ending
	var err error
	if r.watch != nil {
		ending = r.followWatch(ctx)
	} else {
		ending, err = r.followCrew(ctx)
	}
	r.closeFigures(ending)
	close(r.ended)
	r.err = errors.Join(err, r.crew.freeStuck(r.plan.Root), r.host.undos.Run())
}

// followCrew empties the rings until the run is over, and then stops the threads.
func (r *Run) followCrew(ctx context.Context) (Ending, error) {
	pause := r.readEvery()
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for now := r.now(); now < r.end && ctx.Err() == nil && !r.cutShort(); now = r.now() {
		timer.Reset(min(pause, time.Duration(r.end-now)))
		select {
		case <-timer.C:
			r.read()
		case <-ctx.Done():
		}
	}
	// The window closes before the threads hear of it, so each can account for all of it.
	ending := r.closeWindow()
	if ending == Complete && !r.cutShort() {
		return ending, r.crew.finish(ctx, &r.plan)
	}
	return ending, r.crew.abort()
}

func (r *Run) cutShort() bool { return r.host.tripped() || r.crew.faulty() }

// mustKeepUp reports whether the reading should go ahead of other work, lest the kernel's record be overwritten.
// It never goes ahead of a sampling thread.
func (r *Run) mustKeepUp() bool {
	apart := len(r.placement.others) > 0 && !r.plan.Method.RunsGo
	return r.traces() && (apart || r.tracks[0].thread.Settings().Policy.RealTime())
}

func (r *Run) traces() bool { return r.analysis != nil && r.analysis.Level() != analysis.Off }

// readEvery returns the time between two rounds of reading.
func (r *Run) readEvery() time.Duration {
	pause := 100 * time.Millisecond
	for _, t := range r.tracks {
		if t.figures != nil {
			pause = min(pause, t.readEvery())
		}
	}
	if r.host.wire != nil {
		pause = min(pause, 5*time.Millisecond)
	}
	if r.traces() {
		pause = min(pause, analysis.ReadEvery)
	}
	return pause
}

// read is one round of reading.
func (r *Run) read() {
	for _, t := range r.tracks {
		r.mu.Lock()
		t.read(r.end)
		r.mu.Unlock()
	}
	if r.analysis != nil {
		r.mu.Lock()
		r.analysis.Tend()
		r.mu.Unlock()
	}
	note := r.host.idle.check()
	if note != "" {
		r.Invalidate(note)
	}
}

// closeWindow ends the window now, if it is still open.
func (r *Run) closeWindow() Ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if now >= r.end {
		return Complete
	}
	r.end = max(now, r.begin)
	if r.plan.Duration == 0 {
		return Complete
	}
	return Interrupted
}

// closeFigures makes every thread's figures final.
func (r *Run) closeFigures(ending Ending) {
	cpuTime := machine.ProcessCPU() - r.cpuFrom
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, t := range r.tracks {
		r.noteClosing(t.close(r.end, r.now(), r.crew.returned[i]))
		if r.plan.Method.OwnProcess {
			cpuTime += t.usage.CPU
		}
	}
	if r.watch != nil {
		r.noteClosing(r.watch.close(r.plan.Root))
	}
	r.cpuTime = cpuTime
	r.idleUse = r.host.idle.use()
	r.ending = ending
	if r.host.tripped() {
		r.ending = Broke
		r.noteBreak()
	}
}

func (r *Run) noteClosing(notes, faults []string) {
	r.notes.add(faults...)
	r.notes.add(notes...)
	r.disturbed = r.disturbed || len(faults) > 0
}

func (r *Run) noteBreak() {
	wire := r.host.wire
	trace := ""
	if r.plan.TraceMark {
		trace = "; the trace is marked there, and stopped"
	}
	name := r.tracks[wire.ID].thread.Name()
	r.notes.addf("The run broke off when %s began a cycle %s late%s.", name, units.Short(time.Duration(wire.Late)), trace)
}

// Invalidate says that the run is not what its report would claim. It keeps the note, and ends as Disturbed.
func (r *Run) Invalidate(note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disturbed = true
	r.notes.add(note)
}

// Ended is closed when the figures are final.
func (r *Run) Ended() <-chan struct{} { return r.ended }

// Done is closed when the run has ended and its changes are undone.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait returns after Done. An error says that something could not be restored; the figures are whole all the same.
func (r *Run) Wait() error {
	<-r.done
	return r.err
}
