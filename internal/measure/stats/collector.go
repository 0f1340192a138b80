// Package stats turns one thread's samples into histograms, a timeline and drift, in
// fixed memory and without allocating. Times are nanoseconds. The caller provides any locking.
package stats

import (
	"maps"
	"slices"

	"github.com/takt/takt/internal/measure/sample"
)

// A Collector gathers the figures of one thread.
type Collector struct {
	Begin int64 // the start of the run, on the same clock as the samples; set it before the first sample

	Cycles     int64
	Rests      int64 // the number of cycles in which the thread was forced to sleep
	Overruns   int64 // the number of cycles whose work ended after the next deadline
	Unfinished int64 // the number of deadlines whose work was cut short, or never began
	Newest     sample.Sample
	// At is how far the run has been collected: the newest sample's oldest deadline, counted from Begin. It never decreases.
	At int64

	Latency  Series // from each deadline to the start of its cycle
	Wake     Series // how late each sleep ended
	Work     Series // how long each cycle's work took; unused in a run without work
	Finish   Series // from each deadline to the end of its work; unused in a run without work
	Interval Series // from the start of each cycle to the start of the next; unused without KeepIntervals

	drift       drift
	timeline    timeline
	intervalLog intervalLog
}

// New returns a Collector in which the pages that every cycle needs are already faulted in. works says whether the cycles have work
// to time.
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

// NewSparse is like New, but faults in no pages, so the Collector uses memory only as its samples need it.
func NewSparse(works bool) *Collector {
	c := &Collector{Latency: newSeries(), Wake: newSeries(), drift: newDrift(), intervalLog: newIntervalLog()}
	if works {
		c.Work = newSeries()
		c.Finish = newSeries()
	}
	return c
}

// Prefault writes to the memory that is otherwise touched only when a sample needs it.
// Call it before the first sample.
func (c *Collector) Prefault() {
	clear(c.intervalLog.rows[:])
	clear(c.intervalLog.scale[:])
	clear(c.timeline.steps[:])
}

// Works reports whether the run has work.
func (c *Collector) Works() bool { return c.Work.counts != nil }

// Open adds s to the figures that take constant time to update. It leaves the histograms pending, because a stall spans many buckets.
// Before the next sample, call Settle, or call Step until it reports false.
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
	c.intervalLog.begin(c.At, r)
}

// Step adds the pending values of one histogram bucket. It reports false if nothing was pending.
func (c *Collector) Step() bool {
	return c.Latency.countBucket() || c.intervalLog.countBucket() || c.Wake.countBucket() ||
		c.Work.countBucket() || c.Finish.countBucket() || c.Interval.countBucket()
}

// Settle adds all pending values to the histograms.
func (c *Collector) Settle() {
	for c.Step() {
	}
}

// AddUnserved records count deadlines at the end of the run that no cycle served, as missed and unfinished. They are evenly spaced
// from oldest to newest, and were still waiting at the time now.
func (c *Collector) AddUnserved(oldest, newest, count, now int64) {
	c.Unfinished += count
	if c.Works() {
		c.Finish.begin(newProgression(now-newest, now-oldest, count-1))
	}
	c.AddMissed(oldest, newest, count, now)
}

// AddMissed records count missed deadlines that no sample covers. They are evenly spaced from oldest to newest, and the latency of
// each is the time until now.
func (c *Collector) AddMissed(oldest, newest, count, now int64) {
	c.At = max(c.At, oldest-c.Begin)
	waits := newProgression(now-newest, now-oldest, count-1)
	c.openLatency(waits)
	c.timeline.add(c.At, waits.hi, count)
	c.Settle()
}

// MarkMissed counts the newest cycle as a missed deadline, and no longer as a cycle. Its latency stays in the histograms.
func (c *Collector) MarkMissed() {
	c.Cycles--
	c.timeline.add(c.At, 0, 1)
}

// KeepIntervals allocates the series c.Interval. Call it before AddInterval.
func (c *Collector) KeepIntervals() { c.Interval = newSeries() }

// AddInterval records the time from the start of one cycle to the start of the next. Call Settle afterwards.
func (c *Collector) AddInterval(interval int64) { c.Interval.begin(single(interval)) }

// HasIntervals reports whether KeepIntervals was called.
func (c *Collector) HasIntervals() bool { return c.Interval.counts != nil }

// AddUnfinishedWake records the wake-up latency late for a thread that has still not run, so late is a lower bound.
func (c *Collector) AddUnfinishedWake(late int64) {
	c.Wake.begin(single(late))
	c.Settle()
}

// AddWork records the work time of a cycle whose sample had none. late is the cycle's latency, and overran says whether the work
// ended after the next deadline.
func (c *Collector) AddWork(work, late int64, overran bool) {
	c.Work.begin(single(work))
	c.Finish.begin(single(late + work))
	if overran {
		c.Overruns++
	}
	c.Settle()
}

// AddAlike records count cycles that all have the given latency, and no other figures. They ended by the time at, counted from Begin.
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
	clone.intervalLog.rows = new(*c.intervalLog.rows)
	clone.intervalLog.excess = maps.Clone(c.intervalLog.excess)
	return &clone
}
