package jitter

import (
	"maps"
	"slices"

	"github.com/takt/takt/internal/engine"
)

// A collector turns one thread's samples into its figures, in fixed memory and
// without allocating. Its user provides the locking.
type collector struct {
	ring  *engine.Ring
	begin int64 // the start of the run

	cycles, rests, overruns int64
	unfinished              int64
	newest                  engine.Sample
	at                      int64 // the time of the newest sample, from begin
	latency, wake           series
	work, finish            series // unset in a run without work
	drift                   drift
	timeline                timeline
	intervals               intervals
	spikes                  spikes
	restedInWork            bool
	carried                 engine.Evidence // what held up the last cycle's work
}

func newCollector(ringSize int, works bool) *collector {
	c := &collector{ring: engine.NewRing(ringSize), latency: newSeries(), wake: newSeries(), drift: newDrift(), intervals: newIntervals()}
	if works {
		c.work, c.finish = newSeries(), newSeries()
	}
	return c
}

// add collects a sample.
func (c *collector) add(s *engine.Sample) {
	c.open(s)
	c.settle()
}

// settle fills the histograms with all that is pending.
func (c *collector) settle() {
	for c.step() {
	}
}

// step fills one bucket of a histogram. It reports false if nothing was pending.
func (c *collector) step() bool {
	return c.latency.step() || c.intervals.step() || c.wake.step() || c.work.step() || c.finish.step()
}

// open does the part of add that takes a fixed time. A stall spans many buckets, so
// the histograms are left to step, which must be done before the next sample.
func (c *collector) open(s *engine.Sample) {
	c.cycles++
	c.newest = *s
	c.at = max(c.at, s.Start-s.Late-c.begin)
	c.openLatency(newRun(s.Own(), s.Late, s.Missed))
	if s.Wake != engine.None {
		c.wake.begin(single(s.Wake))
	}
	if s.Work != engine.None {
		c.work.begin(single(s.Work))
		c.finish.begin(newRun(s.Own()+s.Work+s.Paused, s.Late+s.Work+s.Paused, s.Missed))
	}
	if s.Unfinished {
		c.unfinished++
	}
	if s.Overran {
		c.overruns++
	}
	if s.Rested {
		c.rests++
	}
	c.drift.add(c.at, s.Start-s.Due)
	c.timeline.add(c.at, s.Late, s.Missed)
	// A rest during the work makes the next cycle late, not this one.
	inWork := s.Rested && s.Paused > 500_000
	if evidence := c.evidence(s); c.spikes.admits(s.Late) {
		c.spikes.add(spike{at: c.at, late: s.Late, rested: (s.Rested && !inWork) || (c.restedInWork && s.Wake == engine.None), Evidence: evidence})
	}
	c.restedInWork = inWork
}

func (c *collector) openLatency(r run) {
	c.latency.begin(r)
	c.intervals.begin(c.at, r)
}

// addUnserved accounts for the deadlines at the end of the window that no cycle served.
// There are count of them from oldest to newest, and they were still waiting at now.
func (c *collector) addUnserved(oldest, newest, count, now int64) {
	c.unfinished += count
	c.at = max(c.at, oldest-c.begin)
	waits := newRun(now-newest, now-oldest, count-1)
	c.openLatency(waits)
	if c.works() {
		c.finish.begin(waits)
	}
	c.timeline.add(c.at, waits.hi, count)
	if c.spikes.admits(waits.hi) {
		c.spikes.add(spike{at: c.at, late: waits.hi})
	}
	c.settle()
}

func (c *collector) works() bool { return c.work.counts != nil }

// clone returns a collector that goes on from c's figures, and shares only its ring.
func (c *collector) clone() *collector {
	twin := *c
	for _, s := range []*series{&twin.latency, &twin.wake, &twin.work, &twin.finish} {
		s.counts = slices.Clone(s.counts)
	}
	twin.drift.points = new(*c.drift.points)
	twin.intervals.rows = new(*c.intervals.rows)
	twin.intervals.excess = maps.Clone(c.intervals.excess)
	return &twin
}

// evidence returns what bears on the start of a cycle. The thread looks after its
// work, so what slowed that work belongs to the next cycle, if that had no sleep.
func (c *collector) evidence(s *engine.Sample) engine.Evidence {
	e, carried := s.Evidence, c.carried
	if c.carried = (engine.Evidence{}); s.Work != engine.None {
		c.carried.Waited = min(e.Waited, engine.Coarsen(s.Work-c.work.extent.Min))
		if e.Waited -= c.carried.Waited; s.Work-c.work.extent.Min > s.Late {
			c.carried.Faults, c.carried.Major, c.carried.Blocked, e.Faults, e.Major, e.Blocked = e.Faults, e.Major, e.Blocked, 0, 0, false
		}
	}
	if s.Wake == engine.None {
		e.Waited, e.Faults, e.Major, e.Blocked = e.Waited+carried.Waited, max(e.Faults, carried.Faults), max(e.Major, carried.Major), e.Blocked || carried.Blocked
	}
	// A wait longer than this cycle was late came after its start.
	own := min(e.Waited, engine.Coarsen(s.Late))
	c.carried.Waited, e.Waited = c.carried.Waited+e.Waited-own, own
	return e
}

// fill sets the figures of t for a run of the given length. Unless whole, it
// leaves out what is costly: histograms, drift, the timeline and spikes.
func (c *collector) fill(t *Thread, length int64, whole bool) {
	dropped := c.ring.Dropped()
	t.Latency = c.latency.distribution(dropped.Latency, whole)
	t.Wake = c.wake.distribution(dropped.Wake, whole)
	t.Cycles, t.Dropped, t.Rests = Count(c.cycles+dropped.Cycles), Count(dropped.Cycles), Count(c.rests)
	t.Missed, t.Drift = t.Latency.Count-t.Cycles, Unknown
	t.Unfinished = Count(c.unfinished + dropped.Unfinished)
	t.Overruns = Unknown
	if c.works() {
		t.Work, t.Finish = new(c.work.distribution(dropped.Work, whole)), new(c.finish.distribution(dropped.Finish, whole))
		t.Overruns = Count(c.overruns + dropped.Overruns)
	}
	if whole {
		change := c.drift.change(length)
		t.Drift = change(length-length/10, length)
		t.Timeline = c.timeline.result(length, change)
		t.Intervals = c.intervals.result(max(length, c.at+1))
		t.Spikes = c.spikes.result(t.Latency.P50)
	}
}
