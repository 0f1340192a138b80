package jitter

import (
	"context"
	"maps"
	"time"

	"github.com/takt/takt/internal/measure/run"
	"github.com/takt/takt/rt"
)

// Measure runs a measurement and returns its result. If ctx ends first, the
// result covers the time until then, and is incomplete unless Duration was 0.
// Setting up is not cut short. It takes some milliseconds, or over 100 while the
// kernel is still releasing the tracepoints of the run before.
//
// For as long as it runs it locks the process's memory and, where any CPU is left,
// keeps the process's other threads off the measured ones (for Callback and Ticker,
// only under a real-time policy). It stops its threads with SIGURG, so a program
// that ignores that signal waits up to a period longer.
//
// It leaves the garbage collector alone. So Go's runtime may interrupt the measured CPUs
// as it frees memory, unless Config.RetainHeap is set.
func Measure(ctx context.Context, c Config) (*Result, error) {
	r, err := Start(ctx, c)
	if err != nil {
		return nil, err
	}
	return r.Wait()
}

// A Run is a measurement under way. Its methods are safe for concurrent use.
type Run struct {
	config Config
	run    *run.Run
}

// Start begins what [Measure] does, and returns once every thread is set up.
func Start(ctx context.Context, c Config) (*Run, error) {
	plan, err := c.plan()
	if err != nil {
		return nil, err
	}
	started, err := run.Start(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &Run{config: c, run: started}, nil
}

// Invalidate says that the run is not what its report would claim, as when a load
// beside it has stopped. The result keeps the note, and cannot pass. Call it before Wait.
func (r *Run) Invalidate(note string) { r.run.Invalidate(note) }

// Done is closed when the run has ended and its changes are undone.
func (r *Run) Done() <-chan struct{} { return r.run.Done() }

// Wait returns the result once the run has ended. An error says that something
// could not be restored; the result is whole all the same.
func (r *Run) Wait() (*Result, error) {
	<-r.run.Ended()
	return r.Snapshot(), r.run.Wait()
}

// Snapshot returns the whole result so far.
func (r *Run) Snapshot() *Result { return r.result(true) }

// Progress returns the figures so far, judged by the limits. It is cheap, as it has no drift, timeline or ranking.
// Each thread's spikes are its latest few over the ranking's threshold, not its worst.
func (r *Run) Progress() *Result { return r.result(false) }

func (r *Run) result(full bool) *Result {
	all := r.run.Result(full)
	all.Asked = r.config.settings()
	got := all.Obtained
	all.Obtained = r.config.settings()
	maps.Copy(all.Obtained, got)
	return finish(all, r.config.Limits)
}

// finish names takt as the tool that made r, and judges it.
func finish(r *Result, limits []Limit) *Result {
	r.Tool = "takt " + Version()
	r.Judge(limits...)
	return r
}

// A Sample is one cycle of one thread.
type Sample struct {
	Start  rt.Time       // when the cycle began, on the monotonic clock
	Late   time.Duration // from the oldest deadline that was still unserved to Start
	Missed int64         // deadlines skipped just before this cycle
	Rested bool          // the thread had been made to rest, so as not to starve its CPU
	// Unserved marks the last sample of a thread that was still kept from running when the
	// run ended. Start is when the run gave up on it, and so Late is a lower bound.
	Unserved bool
	// TID and CPU are set under the method Watch, where Late is from the deadline that the thread asked for.
	TID, CPU int
}

// A Loss sums up the samples that a thread's stream has had no room for.
type Loss struct {
	Samples, Missed  int64
	MinLate, MaxLate time.Duration
}

// ReadSamples passes a thread's new samples to take, oldest first, and returns all that its
// stream has lost so far. Without Config.Stream there are none. Threads are numbered from 0, as in
// the result. Call it for each thread while the run lasts, and once more after [Run.Done].
//
// Under the method Watch there is one stream for all threads, of 131072 samples, and thread must be 0.
//
// A stream holds four seconds of samples, and at most 32768. The run never waits for its reader.
// take runs on the caller's goroutine, which Start has moved off the measured CPUs if any
// other is left. It must not call ReadSamples.
func (r *Run) ReadSamples(thread int, take func(Sample)) Loss {
	lost := r.run.ReadSamples(thread, func(s *run.Sample) {
		take(Sample{
			Start:    rt.Time(s.Start),
			Late:     time.Duration(s.Late),
			Missed:   s.Missed,
			Rested:   s.Rested,
			Unserved: s.Unserved,
			TID:      s.TID,
			CPU:      s.CPU,
		})
	})
	return Loss{
		Samples: lost.Cycles,
		Missed:  lost.Latency.Count - lost.Cycles,
		MinLate: time.Duration(lost.Latency.Min),
		MaxLate: time.Duration(lost.Latency.Max),
	}
}
