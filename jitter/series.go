package jitter

import (
	"math"

	"github.com/takt/takt/internal/engine"
)

// A series gathers the durations of one distribution, without allocating.
type series struct {
	counts  []int64 // by bucket. The library's histogram can be read only by copying all of it.
	extent  engine.Extent
	sum     float64
	pending run // what is not yet in counts
}

func newSeries() series {
	s := series{counts: make([]int64, fine.Index(int64(highest))+1)}
	clear(s.counts) // faults its pages in
	return s
}

// begin takes in a run's count, range and sum. Its buckets follow with step.
func (s *series) begin(r run) {
	s.extent.Add(r.gaps+1, r.lo, r.hi)
	s.sum += (float64(r.lo) + float64(r.hi)) / 2 * float64(r.gaps+1)
	s.pending = r
}

// step counts the next bucket of the pending run. It reports false if none is left.
func (s *series) step() bool {
	if s.pending.left == 0 {
		return false
	}
	index, n := s.pending.take(fine)
	s.counts[index] += n
	return true
}

// distribution sums up the series, and the samples that never reached it.
func (s *series) distribution(dropped engine.Extent, withHistogram bool) Distribution {
	all := s.extent
	all.Add(dropped.Count, dropped.Min, dropped.Max)
	d := UnknownDistribution(Count(all.Count))
	if all.Count > 0 {
		d.Min, d.Max = Nanos(all.Min), Nanos(all.Max)
	}
	total := s.extent.Count
	if total == 0 {
		return d
	}
	d.Mean = min(Nanos(math.Round(s.sum/float64(total))), d.Max)
	from, to := fine.Index(min(s.extent.Min, int64(highest))), fine.Index(min(s.extent.Max, int64(highest)))
	d.Histogram = bucketsOf(s.counts[:to+1], from)
	d.P50, d.P90, d.P99, d.P999 = d.Percentile(50), d.Percentile(90), d.Percentile(99), d.Percentile(99.9)
	if !withHistogram {
		d.Histogram = nil
	}
	return d
}
