package jitter

import (
	"github.com/takt/takt/internal/engine"
)

// A collector turns one thread's samples into its figures, in fixed memory and
// without allocating. Its user provides the locking.
type collector struct {
	ring  *engine.Ring
	begin int64 // the start of the run

	cycles, rests, overruns int64
	at                      int64 // the time of the newest sample, from begin
	latency, wake           series
	work, finish            series // unset in a run without work
	drift                   drift
	timeline                timeline
	spikes                  spikes
}

func newCollector(ringSize int, works bool) *collector {
	c := &collector{ring: engine.NewRing(ringSize), latency: newSeries(), wake: newSeries(), drift: newDrift()}
	if works {
		c.work, c.finish = newSeries(), newSeries()
	}
	return c
}

func (c *collector) add(s *engine.Sample) {
	c.cycles++
	c.at = max(c.at, s.Start-s.Late-c.begin)
	c.latency.addRun(s.Own(), s.Late, s.Missed)
	if s.Wake != engine.None {
		c.wake.add(s.Wake)
	}
	if s.Work != engine.None {
		c.work.add(s.Work)
		c.finish.addRun(s.Own()+s.Work+s.Paused, s.Late+s.Work+s.Paused, s.Missed)
	}
	if s.Overran {
		c.overruns++
	}
	if s.Rested {
		c.rests++
	}
	c.drift.add(c.at, s.Start-s.Due)
	c.timeline.add(c.at, s.Late, s.Missed)
	if c.spikes.admits(Nanos(s.Late)) {
		c.spikes.add(Spike{At: Nanos(c.at), Latency: Nanos(s.Late), Cause: "unknown"})
	}
}

// fill sets the figures of t for a run of the given length. Unless whole, it
// leaves out what is costly: histograms, drift, the timeline and spikes.
func (c *collector) fill(t *Thread, length int64, whole bool) {
	dropped := c.ring.Dropped()
	t.Latency = c.latency.distribution(dropped.Latency, whole)
	t.Wake = c.wake.distribution(dropped.Wake, whole)
	t.Cycles, t.Dropped, t.Rests = Count(c.cycles+dropped.Cycles), Count(dropped.Cycles), Count(c.rests)
	t.Missed, t.Drift = t.Latency.Count-t.Cycles, Unknown
	if t.Overruns = Unknown; c.work.hist != nil {
		t.Work, t.Finish = new(c.work.distribution(dropped.Work, whole)), new(c.finish.distribution(dropped.Finish, whole))
		t.Overruns = Count(c.overruns + dropped.Overruns)
	}
	if whole {
		change := c.drift.change(length)
		t.Drift = change(length-length/10, length)
		t.Timeline = c.timeline.result(length, change)
		t.Spikes = c.spikes.result(t.Latency.P50)
	}
}
