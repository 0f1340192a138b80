// Package stats turns one thread's samples into histograms, a timeline and drift, in
// fixed memory and without allocating. Times are nanoseconds. Its user provides any locking.
package stats

import (
	"maps"
	"slices"

	"github.com/takt/takt/internal/measure/sample"
)

// A Collector gathers the figures of one thread.
type Collector struct {
	Begin int64 // the start of the run; set it before the first sample

	Cycles     int64
	Rests      int64
	Overruns   int64
	Unfinished int64
	Newest     sample.Sample
	// At is the newest sample's oldest deadline, counted from Begin.
	At int64

	Latency, Wake Series
	Work, Finish  Series // unused in a run without work
	Interval      Series // only for a watched thread

	drift     drift
	timeline  timeline
	intervals intervals
}

// New returns a Collector for a run with or without work, with the pages that every cycle needs faulted in.
func New(works bool) *Collector {
	c := NewSparse(works)
	for _, s := range c.series() {
		clear(s.counts)
	}
	clear(c.drift.points[:])
	return c
}

func (c *Collector) series() []*Series {
	return []*Series{&c.Latency, &c.Wake, &c.Work, &c.Finish, &c.Interval}
}

// NewSparse returns a Collector that takes memory only as its samples need it.
func NewSparse(works bool) *Collector {
	c := &Collector{Latency: newSeries(), Wake: newSeries(), drift: newDrift(), intervals: newIntervals()}
	if works {
		c.Work = newSeries()
		c.Finish = newSeries()
	}
	return c
}

// Prefault writes to the memory that is otherwise touched only when a sample needs it.
// Call it before the first sample.
func (c *Collector) Prefault() {
	clear(c.intervals.rows[:])
	clear(c.intervals.scale[:])
	clear(c.timeline.steps[:])
}

// Works reports whether the run has work.
func (c *Collector) Works() bool { return c.Work.counts != nil }

// Open does the part of collecting a sample that takes a fixed time. A stall spans many
// buckets, so the histograms are left to Step or Settle, which must be done before the next sample.
func (c *Collector) Open(s *sample.Sample) {
	c.Cycles++
	c.Newest = *s
	c.At = max(c.At, s.Start-s.Late-c.Begin)
	c.openLatency(newProgression(s.ServedLatency(), s.Late, s.Missed))
	if s.Wake != sample.None {
		c.Wake.begin(single(s.Wake))
	}
	if s.Work != sample.None {
		took := s.Work + s.Paused
		c.Work.begin(single(s.Work))
		c.Finish.begin(newProgression(s.ServedLatency()+took, s.Late+took, s.Missed))
	}
	if s.Unfinished {
		c.Unfinished++
	}
	if s.Overran {
		c.Overruns++
	}
	if s.Rested {
		c.Rests++
	}
	c.drift.add(c.At, s.Start-s.Due)
	c.timeline.add(c.At, s.Late, s.Missed)
}

func (c *Collector) openLatency(r progression) {
	c.Latency.begin(r)
	c.intervals.begin(c.At, r)
}

// Step fills one bucket of a histogram. It reports false if nothing was pending.
func (c *Collector) Step() bool {
	return c.Latency.step() || c.intervals.step() || c.Wake.step() || c.Work.step() || c.Finish.step() || c.Interval.step()
}

// Settle fills the histograms with all that is pending.
func (c *Collector) Settle() {
	for c.Step() {
	}
}

// AddUnserved accounts for the deadlines at the end of the window that no cycle served.
// There are count of them from oldest to newest, and they were still waiting at now.
func (c *Collector) AddUnserved(oldest, newest, count, now int64) {
	c.Unfinished += count
	if c.Works() {
		c.Finish.begin(newProgression(now-newest, now-oldest, count-1))
	}
	c.AddMissed(oldest, newest, count, now)
}

// AddMissed adds to latency the deadlines that are in no sample. There are count of them from oldest to newest, and they waited until now.
func (c *Collector) AddMissed(oldest, newest, count, now int64) {
	c.At = max(c.At, oldest-c.Begin)
	waits := newProgression(now-newest, now-oldest, count-1)
	c.openLatency(waits)
	c.timeline.add(c.At, waits.hi, count)
	c.Settle()
}

// MarkMissed counts the newest cycle as a missed deadline instead. Its latency stays.
func (c *Collector) MarkMissed() {
	c.Cycles--
	c.timeline.add(c.At, 0, 1)
}

// KeepIntervals comes before AddInterval.
func (c *Collector) KeepIntervals() { c.Interval = newSeries() }

// AddInterval collects the time from the start of one cycle to that of the next. Settle must follow.
func (c *Collector) AddInterval(interval int64) { c.Interval.begin(single(interval)) }

// HasIntervals reports whether KeepIntervals was called.
func (c *Collector) HasIntervals() bool { return c.Interval.counts != nil }

// AddUnfinishedWake collects a sleep that was overdue by late, and whose thread had still not run.
func (c *Collector) AddUnfinishedWake(late int64) {
	c.Wake.begin(single(late))
	c.Settle()
}

// AddWork collects the work of a cycle whose sample had none, and whose latency was late.
func (c *Collector) AddWork(work, late int64, overran bool) {
	c.Work.begin(single(work))
	c.Finish.begin(single(late + work))
	if overran {
		c.Overruns++
	}
	c.Settle()
}

// AddAlike collects count cycles that share one latency and have no other figures. They ended by the time at, counted from Begin.
func (c *Collector) AddAlike(at, latency, count int64) {
	c.Cycles += count
	c.At = max(c.At, at)
	c.openLatency(newProgression(latency, latency, count-1))
	c.timeline.add(c.At, latency, 0)
	c.Settle()
}

// Clone returns a Collector that starts with a copy of c's figures, and shares nothing with it.
func (c *Collector) Clone() *Collector {
	clone := *c
	for _, s := range clone.series() {
		s.counts = slices.Clone(s.counts)
	}
	clone.drift.points = new(*c.drift.points)
	clone.intervals.rows = new(*c.intervals.rows)
	clone.intervals.excess = maps.Clone(c.intervals.excess)
	return &clone
}
