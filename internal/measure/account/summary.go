package account

import (
	"math"

	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/measure/stats"
	"github.com/takt/takt/internal/result"
)

// Fill sets the figures of t. length is the duration of the run so far. Unless full is set, Fill
// leaves out what is costly: drift, the timeline and the worst spikes.
func (a *Account) Fill(t *result.Thread, length int64, full bool) {
	s, dropped := a.Stats, a.Ring.Dropped()
	t.Latency = summaryOf(&s.Latency, dropped.Latency)
	t.Wake = summaryOf(&s.Wake, dropped.Wake)
	t.Cycles = result.Count(s.Cycles + dropped.Cycles)
	t.Missed = t.Latency.Count - t.Cycles
	t.Dropped = result.Count(dropped.Cycles)
	t.Rests = result.Count(s.Rests)
	t.Unfinished = result.Count(a.Unfinished())
	t.Drift = result.Unknown
	t.Overruns = result.Unknown
	if s.Works() {
		t.Work = new(summaryOf(&s.Work, dropped.Work))
		t.Finish = new(summaryOf(&s.Finish, dropped.Finish))
		t.Overruns = result.Count(s.Overruns + dropped.Overruns)
	}
	if s.HasIntervals() {
		t.Interval = new(summaryOf(&s.Interval, sample.Extent{}))
	}
	if full {
		fillOverTime(t, s, length)
		t.Spikes = a.Spikes.Saved(t.Latency.P50)
	}
}

// fillOverTime sets t's drift, timeline and interval histograms from s. length is the duration of the run so far.
func fillOverTime(t *result.Thread, s *stats.Collector, length int64) {
	change := s.Drift(length)
	drift := func(from, to int64) result.Nanos {
		if d, ok := change(from, to); ok {
			return result.Nanos(d)
		}
		return result.Unknown
	}
	t.Drift = drift(length-length/10, length)

	stepLength, steps := s.Timeline(length)
	t.Timeline = result.Timeline{Step: result.Nanos(stepLength)}
	for i, step := range steps {
		worst := result.Nanos(step.Max)
		if step.Cycles == 0 {
			worst = result.Unknown
		}
		from := int64(i) * stepLength
		t.Timeline.Max = append(t.Timeline.Max, worst)
		t.Timeline.Missed = append(t.Timeline.Missed, result.Count(step.Missed))
		t.Timeline.Drift = append(t.Timeline.Drift, drift(from, from+stepLength))
	}

	intervalLength, packed := s.Intervals(length)
	t.Intervals = result.Intervals{Step: result.Nanos(intervalLength), Packed: packed}
}

// summaryOf returns the distribution of the series s, including the dropped samples that never reached s.
func summaryOf(s *stats.Series, dropped sample.Extent) result.Distribution {
	return Distribution(s.Extent, dropped, s.Sum, Histogram(s))
}

// Distribution returns the distribution of the kept and the dropped samples together. sum and histogram cover only the kept samples,
// so the dropped samples affect only the count, the minimum and the maximum.
func Distribution(kept, dropped sample.Extent, sum float64, histogram result.Histogram) result.Distribution {
	all := kept
	all.Add(dropped.Count, dropped.Min, dropped.Max)
	d := result.UnknownDistribution(result.Count(all.Count))
	if all.Count > 0 {
		d.Min = result.Nanos(all.Min)
		d.Max = result.Nanos(all.Max)
	}
	if kept.Count > 0 {
		d.Mean = min(max(result.Nanos(math.Round(sum/float64(kept.Count))), d.Min), d.Max)
		d.Histogram = histogram
		result.SetPercentiles(&d)
	}
	return d
}

// Histogram returns the occupied buckets of s.
func Histogram(s *stats.Series) (h result.Histogram) {
	for low, count := range s.Buckets() {
		h = append(h, result.Bucket{Low: result.Nanos(low), Count: count})
	}
	return h
}
