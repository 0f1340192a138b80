package jitter

import (
	"math"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/grid"
)

// A series gathers the durations of one distribution, without allocating.
type series struct {
	hist   *hdr.Histogram
	extent engine.Extent
	sum    float64
}

func newSeries() series {
	s := series{hist: newHDR()}
	s.hist.Reset() // faults its pages in
	return s
}

func (s *series) add(v int64) { s.addRun(v, v, 0) }

// addRun adds gaps+1 values evenly spaced from lo to hi: the latencies of the
// deadlines that one stall covered.
func (s *series) addRun(lo, hi, gaps int64) {
	s.extent.Add(gaps+1, lo, hi)
	s.sum += (float64(lo) + float64(hi)) / 2 * float64(gaps+1)
	spread(lo, hi, gaps, func(v, n int64) { _ = s.hist.RecordValues(v, n) }) // v is in range, and n positive
}

// spread hands over such a run bucket by bucket: a value, and how many share its
// bucket. It takes time by the buckets that the values span, not by their number.
func spread(lo, hi, gaps int64, record func(v, n int64)) {
	for done, v := int64(0), hi; ; {
		v = min(v, int64(highest))
		floor := v >> bucketShift(v) << bucketShift(v)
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
	percentile := func(p float64) Nanos {
		// The library rounds a rank to the nearest, so hand it a whole one.
		return d.clamp(Nanos(s.hist.ValueAtPercentile(100 * float64(rank(p, total)) / float64(total))))
	}
	d.P50, d.P90, d.P99, d.P999 = percentile(50), percentile(90), percentile(99), percentile(99.9)
	if withHistogram {
		d.Histogram = bucketsOf(s.hist)
	}
	return d
}
