package jitter

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/engine"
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

// A recording belongs to whoever has set busy: mostly the callback, which then
// collects its own sample. While a snapshot has it, samples wait in the ring.
type recording struct {
	*collector
	name string
	busy atomic.Bool

	scheduling machine.Scheduling
	rate       ticker.Rate
	end        int64 // of the newest call
}

func (r *Recorder) clock() ticker.Clock {
	if r.Clock == nil {
		return ticker.Monotonic
	}
	return r.Clock
}

// Wrap returns a callback that records each call of do, under the given name.
// Recording neither allocates nor blocks, and is done after the work. Use each
// wrapper for one task; it takes about 3 MB.
func (r *Recorder) Wrap(name string, do func(ticker.Tick) error) func(ticker.Tick) error {
	if do == nil {
		return nil // for the loop to refuse
	}
	rec := &recording{collector: newCollector(1<<12, true), name: name}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tasks = append(r.tasks, rec); len(r.tasks) == 1 {
		r.begin.Store(notBegun)
	}
	now := r.clock().Now
	return func(k ticker.Tick) error {
		from := now()
		err := do(k)
		work := max(now().Sub(from), 0)
		// The sample is placed on the recorder's clock, whichever the loop keeps.
		s := engine.Sample{Due: int64(from.Add(k.Due.Sub(k.Start))), Start: int64(from), Late: int64(k.Late), Missed: k.Missed, Wake: engine.None, Work: int64(work)}
		s.Overran = k.Start.Sub(k.Due)+work > k.Rate.Offset(1)
		if r.begin.Load() == notBegun {
			r.start(from, k, work)
		}
		if rec.ring.Push(&s); rec.busy.CompareAndSwap(false, true) {
			if rec.scheduling.Policy == "" {
				rec.scheduling = machine.ThreadScheduling()
			}
			rec.rate = k.Rate
			rec.drain(r.begin.Load())
			rec.busy.Store(false)
		}
		return err
	}
}

// start opens the run at the first deadline, or at a single call, whose time may be long past.
func (r *Recorder) start(from rt.Time, k ticker.Tick, work time.Duration) {
	if k.Rate.N == 0 {
		k.Late = 0
	}
	if r.begin.CompareAndSwap(notBegun, int64(from.Add(-k.Late))) {
		r.started.Store(time.Now().Add(-k.Late - work).UnixNano())
	}
}

// silence returns how long before end the task fell silent, if that is longer than
// any wait that it has on record. Only its next call could say what it missed.
func (rec *recording) silence(end int64) Nanos {
	if rec.cycles == 0 || rec.rate.N == 0 || end-rec.end-rec.latency.extent.Max <= int64(rec.rate.Offset(2)) {
		return 0
	}
	return Nanos(end - rec.end)
}

func (rec *recording) drain(begin int64) {
	rec.begin = begin
	rec.ring.Drain(func(s *engine.Sample) {
		rec.end = max(rec.end, s.Start+s.Work)
		rec.add(s)
	})
}

// with runs use while the callback keeps off the recording.
func (rec *recording) with(begin *atomic.Int64, use func()) {
	for !rec.busy.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
	defer rec.busy.Store(false)
	rec.drain(begin.Load())
	use()
}

// Snapshot returns the figures so far, a Thread for each wrapped callback, as a
// result that is still running. It takes milliseconds, so do not call it from a callback.
func (r *Recorder) Snapshot(limits ...Limit) *Result { return r.result(Running, limits) }

// Result is [Recorder.Snapshot] for when the loop has ended: it can pass. It runs
// from the first deadline to the end of the last call. If a periodic task fell
// silent well before that, starved or removed, it is incomplete and says so.
func (r *Recorder) Result(limits ...Limit) *Result { return r.result(Complete, limits) }

func (r *Recorder) result(ending Ending, limits []Limit) *Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.facts == nil {
		r.facts = machine.Host.Facts(nil)
	}
	result := &Result{
		Format: Format, Ending: ending, Tool: "takt " + Version(), Machine: maps.Clone(r.facts), CPUTime: Unknown,
		Asked: Settings{}, Obtained: Settings{"method": "recorder"}, Threads: make([]Thread, len(r.tasks)),
	}
	extend := func(rec *recording) {
		if rec.cycles > 0 {
			result.Duration = max(result.Duration, Nanos(rec.end-rec.begin))
		}
	}
	for _, rec := range r.tasks {
		rec.with(&r.begin, func() { extend(rec) })
	}
	end, now := r.begin.Load()+int64(result.Duration), int64(notBegun)
	if ending == Running {
		now = int64(r.clock().Now())
	}
	for i, rec := range r.tasks {
		rec.with(&r.begin, func() {
			extend(rec)
			result.Threads[i] = rec.thread()
			rec.fill(&result.Threads[i], int64(result.Duration)+1, true)
			if silence := rec.silence(max(end, now)); silence > 0 {
				result.Notes = append(result.Notes, fmt.Sprintf("%s has made no call for %v; its figures leave that time out.", rec.name, silence))
				if ending == Complete {
					result.Ending = Interrupted
				}
			}
		})
	}
	if started := r.started.Load(); started != 0 {
		result.Start = time.Unix(0, started).UTC()
	}
	if len(r.tasks) == 1 && result.Threads[0].Rate.N > 0 {
		result.Obtained["period"] = result.Threads[0].Rate.String()
	}
	findPatterns(result.Threads)
	result.Judge(limits...)
	return result
}

func (rec *recording) thread() Thread {
	t := Thread{Name: rec.name, CPU: Unknown, Policy: "unknown", Priority: Unknown, Slack: Unknown, Slice: Unknown, Rate: rec.rate}
	if s := rec.scheduling; s.Policy != "" && s.Policy != machine.Unknown {
		if t.Policy, t.Priority = s.Policy, Count(s.Priority); s.CPU >= 0 {
			t.CPU = Count(s.CPU)
		}
	}
	return t
}
