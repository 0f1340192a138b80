package jitter

import (
	"math"

	"github.com/takt/takt/internal/grid"
)

// A Distribution sums up durations. Count, Min and Max are exact. A percentile
// is the upper edge of its bucket, at most 0.1% too high, and never above Max.
type Distribution struct {
	Count     Count     `json:"count"`
	Min       Nanos     `json:"min_ns"`
	Mean      Nanos     `json:"mean_ns"`
	P50       Nanos     `json:"p50_ns"`
	P90       Nanos     `json:"p90_ns"`
	P99       Nanos     `json:"p99_ns"`
	P999      Nanos     `json:"p99_9_ns"`
	Max       Nanos     `json:"max_ns"`
	Histogram Histogram `json:"histogram,omitempty"`
}

func unknownDistribution(count Count) Distribution {
	return Distribution{count, Unknown, Unknown, Unknown, Unknown, Unknown, Unknown, Unknown, nil}
}

// Percentile returns the least duration that p percent of the histogram's samples
// do not exceed. The rank is rounded up.
func (d *Distribution) Percentile(p float64) Nanos {
	left := rank(p, d.Histogram.Total())
	for _, b := range d.Histogram {
		if left -= b.Count; left <= 0 {
			return d.clamp(b.High())
		}
	}
	return Unknown
}

// clamp turns a bucket's upper edge into a percentile.
func (d *Distribution) clamp(edge Nanos) Nanos {
	if edge >= highest { // the top bucket holds everything beyond it too
		return d.Max
	}
	return min(edge, d.Max)
}

// rank returns the place, counted from 1, of percentile p among total samples.
func rank(p float64, total int64) int64 {
	place, rem := grid.MulDiv(total, int64(math.Round(min(max(p, 0), 100)*1e7)), 1e9)
	if rem > 0 {
		place++
	}
	return max(place, 1)
}
