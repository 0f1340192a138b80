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
// ctx does not interrupt the setup, which takes some milliseconds, or over 100 while the
// kernel is still releasing the previous run's tracepoints.
//
// While Measure runs, it locks the process's memory. If any CPU is not measured, Measure also keeps the
// process's other threads off the measured CPUs (for Callback and Ticker, only under a real-time policy).
// Measure stops its threads with SIGURG, so a program that ignores that signal waits up to a period longer.
//
// Measure leaves the garbage collector alone. So Go's runtime may interrupt the measured CPUs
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

// Start is like [Measure], but returns the running measurement as soon as every thread is set up.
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

// Invalidate marks the run as invalid, for example because its background load has stopped. note gives
// the reason. The result keeps note, and cannot pass. Call Invalidate before Wait.
func (r *Run) Invalidate(note string) { r.run.Invalidate(note) }

// Done is closed when the run has ended and its changes are undone.
func (r *Run) Done() <-chan struct{} { return r.run.Done() }

// Wait returns the result once the run has ended. An error says that something
// could not be restored; the result is still complete.
func (r *Run) Wait() (*Result, error) {
	<-r.run.Ended()
	return r.Snapshot(), r.run.Wait()
}

// Snapshot returns the whole result so far.
func (r *Run) Snapshot() *Result { return r.result(true) }

// Progress returns the figures so far, judged by the limits. It is cheap, as it has no drift, timeline or ranking.
// For each thread it lists the latest few spikes above the ranking's threshold, not the worst spikes.
func (r *Run) Progress() *Result { return r.result(false) }

func (r *Run) result(full bool) *Result {
	all := r.run.Result(full)
	all.Asked = r.config.settings()
	got := all.Obtained
	all.Obtained = r.config.settings()
	maps.Copy(all.Obtained, got)
	return finish(all, r.config.Limits)
}

// finish sets r.Tool to this version of takt, judges r by limits, and returns r.
func finish(r *Result, limits []Limit) *Result {
	r.Tool = "takt " + Version()
	r.Judge(limits...)
	return r
}

// A Sample is one cycle of one thread.
type Sample struct {
	Start  rt.Time       // when the cycle began, on the monotonic clock
	Late   time.Duration // from the oldest deadline that was still unserved to Start
	Missed int64         // how many deadlines were skipped just before this cycle
	Rested bool          // the thread had been forced to sleep, so that other work could run on its CPU
	// Unserved marks the last sample of a thread that was still kept from running when the
	// run ended. Start is when the run stopped waiting for the thread, so Late is a lower bound.
	Unserved bool
	// TID and CPU are set under the method Watch, where Late counts from the deadline that the watched thread itself set.
	TID, CPU int
}

// A Loss summarizes the samples that were dropped because a thread's stream was full.
type Loss struct {
	Samples, Missed  int64         // the number of dropped samples, and the sum of their Missed
	MinLate, MaxLate time.Duration // the lowest and the highest latency of their deadlines
}

// ReadSamples passes a thread's new samples to take, oldest first, and returns a summary of the samples that
// the thread's stream has dropped so far. Without Config.Stream there are no samples. Threads are numbered
// from 0, as in the result. Call ReadSamples for each thread while the run lasts, and once more after [Run.Done].
//
// Under the method Watch there is one stream for all threads, of 131072 samples, and thread must be 0.
//
// A stream holds four seconds of samples, and at most 32768. The run never waits for its reader.
// take runs on the caller's goroutine, which Start has moved off the measured CPUs if the process has
// any other CPU. take must not call ReadSamples.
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
