package jitter

import (
	"math"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
)

// A series gathers the durations of one distribution, without allocating.
type series struct {
	counts []int64 // by bucket. The library's histogram can be read only by copying all of it.
	extent engine.Extent
	sum    float64
}

func newSeries() series {
	s := series{counts: make([]int64, fine.Index(int64(highest))+1)}
	clear(s.counts) // faults its pages in
	return s
}

func (s *series) add(v int64) { s.addRun(v, v, 0) }

// addRun adds gaps+1 values evenly spaced from lo to hi: the latencies of the
// deadlines that one stall covered.
func (s *series) addRun(lo, hi, gaps int64) {
	s.extent.Add(gaps+1, lo, hi)
	s.sum += (float64(lo) + float64(hi)) / 2 * float64(gaps+1)
	spread(lo, hi, gaps, func(v, n int64) { s.counts[fine.Index(v)] += n })
}

// spread hands over such a run bucket by bucket: a value, and how many share its
// bucket. It takes time by the buckets that the values span, not by their number.
func spread(lo, hi, gaps int64, record func(v, n int64)) {
	for done, v := int64(0), hi; ; {
		v = min(v, int64(highest))
		floor := fine.Floor(v)
		upTo := gaps + 1 // how many values reach the floor of v's bucket
		if floor > lo {
			upTo, _ = grid.MulDiv(hi-floor, gaps, hi-lo)
			upTo++
		}
		record(v, upTo-done)
		if done = upTo; done > gaps {
			return
		}
		below, rem := grid.MulDiv(done, hi-lo, gaps)
		v = hi - below - min(rem, 1)
	}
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
