package jitter

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

const (
	recordingRing = 1 << 12
	// stepsPerCall bounds the collecting that one call does. An ordinary sample takes five steps,
	// of up to 200 ns each with cold caches. What a stall or a snapshot leaves, later calls work off.
	stepsPerCall = 10
	// stopGrace is how long a loop may take to notice that it must end. Deadlines in
	// that time are left outside the window, as they would be in every run.
	stopGrace = time.Millisecond
)

// A recording is the figures of one wrapped callback. They belong to whoever has set
// busy: mostly the callback, which then collects its own sample. While a snapshot has
// them, samples wait in the ring.
type recording struct {
	*collector
	name string
	busy atomic.Bool

	// The call under way, or else the newest. calls is written last.
	calls, from, late, own, missed atomic.Int64

	handle   *ticker.Handle
	rate     ticker.Rate
	settings taskSettings
}

func newRecording(name string) *recording {
	rec := &recording{collector: newCollector(recordingRing, true), name: name}
	rec.stats.Prefault()
	return rec
}

// enter notes a call that begins at from, on the recorder's clock, in case it never returns.
func (rec *recording) enter(k *ticker.Tick, from int64) {
	rec.from.Store(from)
	rec.late.Store(int64(k.Late))
	rec.own.Store(int64(k.Start.Sub(k.Due)))
	rec.missed.Store(k.Missed)
	rec.calls.Add(1)
}

// sample describes the newest call, as if it ended at now.
func (rec *recording) sample(now int64, rate ticker.Rate) engine.Sample {
	from, own := rec.from.Load(), rec.own.Load()
	s := engine.Sample{
		Due:    grid.Sub(from, own),
		Start:  from,
		Late:   rec.late.Load(),
		Missed: rec.missed.Load(),
		Wake:   engine.None,
		Work:   max(grid.Sub(now, from), 0),
	}
	s.MarkOverrun(int64(rate.Offset(1)))
	return s
}

// introduce notes what is known of the task before its first call, which may never return.
func (rec *recording) introduce(k *ticker.Tick) {
	rec.handle = k.Handle
	rec.rate = k.Rate
}

// leave records the call that has just ended. It does a bounded amount of collecting.
func (rec *recording) leave(k *ticker.Tick, now, begin int64) {
	s := rec.sample(now, k.Rate)
	rec.ring.Push(&s)
	if !rec.busy.CompareAndSwap(false, true) {
		return
	}
	defer rec.busy.Store(false)
	rec.stats.Begin = begin
	rec.rate = k.Rate
	rec.handle = k.Handle
	rec.settings.look()
	if rec.calls.Load() == 1 {
		return // with every cache cold, the first call has cost enough
	}
	// A task that stalls in every cycle must keep up all the same, or its samples would be dropped.
	for steps := 0; steps < stepsPerCall || rec.ring.Len() > recordingRing/2; steps++ {
		if rec.stats.Step() {
			continue
		}
		if !rec.ring.Pop(&s) {
			return
		}
		rec.spikes.Add(rec.open(&s))
	}
}

// with runs use on figures that are up to date, while the callback keeps off them.
func (rec *recording) with(begin *atomic.Int64, use func()) {
	for !rec.busy.CompareAndSwap(false, true) {
		runtime.Gosched()
	}
	defer rec.busy.Store(false)
	rec.stats.Begin = begin.Load()
	rec.stats.Settle()
	rec.ring.Drain(rec.add)
	use()
}

// closed returns the figures with the window's end accounted for, and that end: what the task
// still owes at now counts at its lower bound. The recording itself stays as it is.
func (rec *recording) closed(now int64, grace time.Duration) (c *collector, end int64, notes []string) {
	c = rec.collector
	var overdue int64
	if rec.handle != nil {
		overdue = int64(rec.handle.Overdue())
	}
	// A wait no longer than others on record is the ordinary state of this loop, and the window ends before it.
	stalled := overdue > c.stats.Latency.Extent.Max+int64(grace)

	if rec.calls.Load() == c.stats.Cycles+c.ring.Dropped().Cycles+1 {
		s := rec.sample(now, rec.rate)
		if stalled || s.Work > max(c.stats.Work.Extent.Max, int64(grace)) {
			s.Unfinished = true
			c = c.clone()
			c.add(&s)
			notes = append(notes, cutShortNote(rec.name))
		}
	}
	end = c.stats.Newest.End()
	if stalled && c.stats.Cycles > 0 {
		// The handle's clock may not be the recorder's, so the place in time comes from the last call.
		waits := grid.Grid{N: rec.rate.N, Per: int64(rec.rate.Per)}
		oldest := c.stats.Newest.Due + waits.At(1)
		count := waits.Last(overdue-1) + 1
		c = c.clone()
		c.spikes.Add(c.addUnserved(oldest, oldest+waits.At(count-1), count, oldest+overdue))
		end = max(end, oldest+overdue)
		notes = append(notes, unservedNote(rec.name, count, overdue))
	}
	return c, end, notes
}
