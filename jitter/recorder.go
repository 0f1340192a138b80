package jitter

import (
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A Recorder measures a program's own callbacks: latency, work time, overruns and
// missed ticks. The zero value works, and its methods are safe for concurrent use.
// It has no goroutine, and needs no closing.
type Recorder struct {
	// Clock times the work. Set it to the loop's if that is not one of the kernel's.
	Clock ticker.Clock

	mu    sync.Mutex
	tasks []*recording
	facts map[string]string
	// The first deadline of any task: on its clock, and as Unix time.
	begin, started atomic.Int64
}

// notBegun is a Recorder's begin until its first call.
const notBegun = math.MinInt64

func (r *Recorder) clock() ticker.Clock {
	if r.Clock == nil {
		return ticker.Monotonic
	}
	return r.Clock
}

// Wrap returns a callback that records each call of do, under the given name.
// Recording neither allocates nor blocks, and costs a call a few microseconds at most.
// Use each wrapper for one task; it takes about 3 MB.
func (r *Recorder) Wrap(name string, do func(ticker.Tick) error) func(ticker.Tick) error {
	if do == nil {
		return nil // for the loop to refuse
	}
	rec := newRecording(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tasks = append(r.tasks, rec)
	if len(r.tasks) == 1 {
		r.begin.Store(notBegun)
	}
	now := r.clock().Now
	return func(k ticker.Tick) error {
		if rec.calls.Load() == 0 {
			r.start(now(), &k)
			rec.introduce(&k)
		}
		rec.enter(&k, int64(now()))
		defer func() { rec.leave(&k, int64(now()), r.begin.Load()) }() // a panic ends the call too
		return do(k)
	}
}

// start opens the run at the first deadline, or at a single call, whose time may be long past.
func (r *Recorder) start(now rt.Time, k *ticker.Tick) {
	late := k.Late
	if k.Rate.N == 0 {
		late = 0
	}
	if r.begin.CompareAndSwap(notBegun, int64(now.Add(-late))) {
		r.started.Store(time.Now().Add(-late).UnixNano())
	}
}

// Snapshot returns the figures so far, a Thread for each wrapped callback, as a
// result that is still running. It takes milliseconds, so do not call it from a callback.
func (r *Recorder) Snapshot(limits ...Limit) *Result { return r.result(Running, limits) }

// Result is [Recorder.Snapshot] for when the loop has ended: it can pass. It runs from the first
// deadline to the end of the last call or, if a task was stalled when the loop ended, to that end.
// Such a task's last deadlines count as missed, and a call that never returned with its time so far.
// Those are lower bounds, so they can fail a limit and cannot pass one.
func (r *Recorder) Result(limits ...Limit) *Result { return r.result(Complete, limits) }

func (r *Recorder) result(ending Ending, limits []Limit) *Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.facts == nil {
		r.facts = machine.Host.Facts(nil)
	}
	result := &Result{
		Format:   Format,
		Ending:   ending,
		Tool:     "takt " + Version(),
		Machine:  maps.Clone(r.facts),
		CPUTime:  Unknown,
		Asked:    Settings{},
		Obtained: Settings{"method": string(Recorded)},
		Setup:    Setup{Method: Recorded},
		Threads:  make([]Thread, len(r.tasks)),
	}
	// The first pass finds the length of the run, which all the timelines share.
	for _, rec := range r.tasks {
		rec.with(&r.begin, func() { r.extend(result, rec) })
	}
	for i, rec := range r.tasks {
		rec.with(&r.begin, func() { result.Threads[i] = r.describe(result, rec) })
	}
	started := r.started.Load()
	if started != 0 {
		result.Start = time.Unix(0, started).UTC()
	}
	if len(r.tasks) == 1 && result.Threads[0].Rate.N > 0 {
		result.Obtained["period"] = result.Threads[0].Rate.String()
	}
	findPatterns(result.Threads)
	result.Judge(limits...)
	return result
}

// extend makes the result last until the end of the recording, and returns that recording's figures.
func (r *Recorder) extend(result *Result, rec *recording) (*collector, []string) {
	if rec.calls.Load() == 0 { // its first call may be filling it in
		return rec.collector, nil
	}
	grace := stopGrace
	if _, ok := r.Clock.(*ticker.SimClock); ok {
		grace = 0
	}
	figures, end, notes := rec.closed(int64(r.clock().Now()), grace)
	if figures.stats.Cycles > 0 {
		result.Duration = max(result.Duration, Nanos(end-figures.stats.Begin))
	}
	return figures, notes
}

// describe returns the recording's thread, and adds its notes to the result.
func (r *Recorder) describe(result *Result, rec *recording) Thread {
	figures, notes := r.extend(result, rec)
	result.Notes = append(result.Notes, notes...)
	t := Thread{Name: rec.name, CPU: Unknown, Policy: "unknown", Priority: Unknown, Slack: Unknown, Slice: Unknown}
	if figures.stats.Cycles > 0 {
		t.Rate = rec.rate
		rec.settings.describe(&t)
	}
	figures.fill(&t, int64(result.Duration)+1, true)
	change := rec.settings.change()
	if change != "" {
		result.Notes = append(result.Notes, "The thread of "+rec.name+" "+change+" during the run.")
		if result.Ending == Complete {
			result.Ending = Disturbed
		}
	}
	return t
}
