// Package run carries out one measurement: it prepares the machine, measures its own sampling threads or another
// program's threads, and undoes its changes. The measured span of time is called the window. Times are nanoseconds.
//
// A [Run] performs these steps in order. The interface source hides the differences between its own threads and a watched program.
package run

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/measure/analysis"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/sched"
	"github.com/takt/takt/internal/sysnum"
)

// A Run is a measurement under way. Its methods are safe for concurrent use.
type Run struct {
	// These are fixed once Start returns.
	plan    Plan
	source  source
	facts   machine.Facts
	machine map[string]string // facts, as text
	start   time.Time         // when the window opens, on the wall clock
	begin   int64             // when the window opens, on the plan's clock
	cpuFrom time.Duration     // the process's CPU time at the end of setup

	host hostChanges // only the collecting goroutine changes it

	mu        sync.Mutex         // guards the fields of this block, and the source's figures
	analysis  *analysis.Analysis // nil unless the run looks for the causes of spikes
	notes     notes
	end       int64 // when the window closes; grid.Never while a run without a duration goes on
	ending    result.Ending
	disturbed bool          // the figures cannot be trusted; a note says why
	cpuTime   time.Duration // the CPU time that the run used; set when it ends

	ended chan struct{} // closed when the figures are final
	done  chan struct{} // closed when the run's changes have been undone
	err   error         // what Wait returns; set before done is closed
}

// A source is where a run's samples come from: its own sampling threads, or a watched program.
type source interface {
	// setUp prepares the measurement. It returns how long from now the window should open.
	setUp() (lead time.Duration, err error)
	// open starts the measurement. It is called once the run's begin and end are set.
	open()
	// needsPriority reports whether the collecting goroutine needs a raised priority, to read the kernel's trace before it is
	// overwritten.
	needsPriority() bool
	// follow collects samples until the run is over, closes the window, and returns how the run ended.
	follow(ctx context.Context) (result.Ending, error)
	// close makes the figures final. The caller holds the run's mu.
	close()
	// release frees any of the source's threads that are stuck. It is called after close or after setUp has failed.
	release() error

	// fill adds the threads and the settings obtained to r. full is as for [Run.Result]. The caller holds the run's mu.
	fill(r *result.Result, full bool)
	// ranking returns the culprits so far, for deadlines that are period apart. The caller holds the run's mu.
	ranking(period int64) *result.Ranking
	// readSamples is [Run.ReadSamples].
	readSamples(thread int, take func(*Sample)) sample.Dropped
}

// Start begins a run, and returns once every thread is set up. If ctx ends first, so does the run.
func Start(ctx context.Context, p Plan) (*Run, error) {
	if err := cmp.Or(p.Validate(), sysnum.Check()); err != nil {
		return nil, err
	}
	p.Root = cmp.Or(p.Root, machine.Host)
	r := &Run{plan: p, ending: result.Running, ended: make(chan struct{}), done: make(chan struct{})}
	r.host.hotplug = map[int]machine.HotplugMonitor{}
	r.source = &ownThreads{Run: r}
	if p.Method.Watches {
		r.source = &watchedProgram{Run: r}
	}
	lead, err := r.setUp()
	if err != nil {
		return nil, errors.Join(err, r.source.release(), r.host.undos.Run())
	}
	r.openWindow(lead)
	go r.collect(ctx)
	return r, nil
}

func (r *Run) now() int64 { return int64(r.plan.Clock.Now()) }

func (r *Run) setUp() (lead time.Duration, err error) {
	defer sched.RaisePriority()() // setup is tens of milliseconds of work, which a busy machine would prolong
	lead, err = r.source.setUp()
	r.machine = r.facts.Map()
	return lead, err
}

// openWindow sets the window's begin and end, and starts the source. The window opens lead from now, or later with Plan.Align.
func (r *Run) openWindow(lead time.Duration) {
	p := &r.plan
	r.cpuFrom = machine.ProcessCPU()
	now := r.now()
	r.begin = now + int64(lead)
	if p.Align > 0 {
		r.begin = grid.Add(r.begin-r.begin%int64(p.Align), int64(p.Align))
	}
	r.start = time.Now().Add(time.Duration(r.begin - now)).UTC()
	r.end = grid.Never
	if p.Duration > 0 {
		r.end = grid.Add(r.begin, int64(p.Duration))
	}
	r.source.open()
}

// collect is the collecting goroutine. It reads samples until the run is over, makes the figures final, and undoes the run's
// changes.
func (r *Run) collect(ctx context.Context) {
	defer close(r.done)
	if r.source.needsPriority() {
		defer sched.RaisePriority()()
	}
	ending, err := r.source.follow(ctx)
	r.closeFigures(ending)
	close(r.ended)
	r.err = errors.Join(err, r.source.release(), r.host.undos.Run())
}

// closeWindow ends the window now, if it is still open. It returns Interrupted if that cuts the plan's duration short, and
// otherwise Complete.
func (r *Run) closeWindow() result.Ending {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.now()
	if now >= r.end {
		return result.Complete
	}
	r.end = max(now, r.begin)
	if r.plan.Duration == 0 {
		return result.Complete
	}
	return result.Interrupted
}

// closeFigures makes every thread's figures final.
func (r *Run) closeFigures(ending result.Ending) {
	cpuTime := machine.ProcessCPU() - r.cpuFrom
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cpuTime = cpuTime
	r.ending = ending
	r.source.close()
}

// noteClosing adds notes and faults to the run's notes. Any fault marks the run as disturbed.
func (r *Run) noteClosing(notes, faults []string) {
	r.notes.add(faults...)
	r.notes.add(notes...)
	r.disturbed = r.disturbed || len(faults) > 0
}

func (r *Run) closeTrace() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.analysis.Close()
}

// Invalidate marks the run as Disturbed, and adds note to the result as the reason.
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

// Wait blocks until Done is closed. An error says that something could not be restored; the figures are still complete.
func (r *Run) Wait() error {
	<-r.done
	return r.err
}
