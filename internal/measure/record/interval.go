package record

import (
	"fmt"

	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/stats"
	"github.com/takt/takt/internal/result"
)

// A reading holds the totals of a task or a group as of the last [Recorder.Interval]. The next Interval subtracts them.
type reading struct {
	at                    int64 // when the newest call ended, in ns from the start of the run
	cycles, overruns      int64
	dropped               sample.Dropped
	latency, work, finish seriesReading
}

// A seriesReading holds the totals of one distribution as of the last [Recorder.Interval].
type seriesReading struct {
	histogram result.Histogram
	sum       float64 // the sum of all values, in ns
}

// Interval returns the figures of the calls that have ended since the last Interval, or since the start.
func (r *Recorder) Interval() *result.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	sources := r.Tasks.Sources(r.retire)
	if r.readings == nil {
		r.readings = map[Source]*reading{}
	}
	interval := newResult(result.Running)
	for _, source := range sources {
		source.With(func() {
			last := r.lastReading(source)
			from := last.at
			interval.Threads = append(interval.Threads, last.advance(source))
			interval.Duration = max(interval.Duration, result.Nanos(last.at-from))
			wait := source.LongWait()
			if wait > 0 {
				interval.Notes = append(interval.Notes, fmt.Sprintf("%s has been waiting for %v.", source.Name(), result.Nanos(wait)))
			}
		})
	}
	interval.Threads = append(interval.Threads, r.retired.unread.threads()...)
	r.retired.unread = byName{}
	return interval
}

func (r *Recorder) lastReading(source Source) *reading {
	if r.readings[source] == nil {
		r.readings[source] = new(reading)
	}
	return r.readings[source]
}

// advance returns the figures that source has gained since last was taken, and updates last to the current totals.
func (last *reading) advance(source Source) result.Thread {
	s, dropped := source.Figures().Stats, source.Figures().Ring.Dropped()
	t := source.Thread()
	t.Rests = 0
	t.Spikes = []result.Spike{}
	t.Dropped = result.Count(dropped.Cycles - last.dropped.Cycles)
	t.Cycles = result.Count(s.Cycles-last.cycles) + t.Dropped
	t.Overruns = result.Count(s.Overruns - last.overruns + dropped.Overruns - last.dropped.Overruns)
	t.Latency = last.latency.advance(&s.Latency, last.dropped.Latency, dropped.Latency)
	t.Work = new(last.work.advance(&s.Work, last.dropped.Work, dropped.Work))
	t.Finish = new(last.finish.advance(&s.Finish, last.dropped.Finish, dropped.Finish))
	t.Missed = t.Latency.Count - t.Cycles
	t.Wake = result.UnknownDistribution(0)
	last.cycles = s.Cycles
	last.overruns = s.Overruns
	last.dropped = dropped
	if s.Cycles > 0 {
		last.at = max(last.at, s.Newest.End()-s.Begin)
	}
	return t
}

// advance returns the distribution of the values that s has gained since r was taken, and updates r. droppedBefore and dropped
// describe the dropped samples then and now. For those samples, only the range over the whole run is known.
func (r *seriesReading) advance(s *stats.Series, droppedBefore, dropped sample.Extent) result.Distribution {
	recent := s.Recent
	s.Recent = sample.Extent{}
	dropped.Count -= droppedBefore.Count
	histogram := account.Histogram(s)
	d := account.Distribution(recent, dropped, s.Sum-r.sum, result.HistogramSince(histogram, r.histogram))
	*r = seriesReading{histogram: histogram, sum: s.Sum}
	return d
}
