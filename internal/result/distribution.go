package result

import (
	"iter"
	"math"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/grid"
)

// A Distribution summarizes a set of durations. Count, Min and Max are exact. A percentile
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

	// These describe figures imported from cyclictest. Samples were rounded down to
	// multiples of Unit, and Overflows of them lie somewhere between the histogram and Max.
	Unit      Nanos `json:"unit_ns,omitempty"`
	Overflows Count `json:"overflows,omitempty"`
	// AtLeast says that another tool's file leaves something out. The figures can fail a limit, and cannot pass one.
	AtLeast bool `json:"at_least,omitempty"`
}

// A distributionName is the JSON key of one of a thread's distributions.
type distributionName string

const (
	ofLatency  distributionName = "latency"
	ofWake     distributionName = "wake"
	ofWork     distributionName = "work"
	ofFinish   distributionName = "finish"
	ofInterval distributionName = "interval"
	// ofLateness is not a JSON key. It stands for latency or wake, whichever Thread.Lateness returns.
	ofLateness distributionName = "lateness"
)

var distributionNames = [...]distributionName{ofLatency, ofWake, ofWork, ofFinish, ofInterval}

// Distribution returns the thread's "latency", "wake", "work", "finish", "interval" or "lateness", or nil if it has none.
func (t *Thread) Distribution(name string) *Distribution {
	return t.distribution(distributionName(name))
}

func (t *Thread) distribution(name distributionName) *Distribution {
	switch name {
	case ofLatency:
		return &t.Latency
	case ofLateness:
		return t.Lateness()
	case ofWake:
		return &t.Wake
	case ofWork:
		return t.Work
	case ofFinish:
		return t.Finish
	case ofInterval:
		return t.Interval
	}
	return nil
}

// distributions yields each distribution that the thread has.
func (t *Thread) distributions() iter.Seq2[distributionName, *Distribution] {
	return func(yield func(distributionName, *Distribution) bool) {
		for _, name := range distributionNames {
			d := t.distribution(name)
			if d != nil && !yield(name, d) {
				return
			}
		}
	}
}

// UnknownDistribution returns a Distribution of which only the count is known.
func UnknownDistribution(count Count) Distribution {
	return Distribution{Count: count, Min: Unknown, Mean: Unknown, P50: Unknown, P90: Unknown, P99: Unknown, P999: Unknown, Max: Unknown}
}

// Percentile returns the smallest duration that p percent of the histogram's samples do not exceed. The rank is rounded up. If
// the rank falls among the Overflows, the result is Unknown, except that the very last rank gives Max.
func (d *Distribution) Percentile(p float64) Nanos {
	left := rank(p, d.Histogram.Total()+int64(d.Overflows))
	for _, b := range d.Histogram {
		left -= b.Count
		if left <= 0 {
			return d.clamp(b.High())
		}
	}
	if left == int64(d.Overflows) {
		return d.Max
	}
	return Unknown
}

// UpperEdge returns the value that [Distribution.Percentile] gives for a rank that falls in the bucket b of d.
func UpperEdge(d *Distribution, b Bucket) Nanos { return d.clamp(b.High()) }

// clamp turns a bucket's upper edge into a percentile: a multiple of Unit, and at most Max.
func (d *Distribution) clamp(edge Nanos) Nanos {
	if int64(edge) >= bucket.Highest { // the top bucket holds everything beyond it too
		return d.Max
	}
	return min(edge-edge%max(d.Unit, 1), d.Max)
}

// rank returns the position, counted from 1, of percentile p among total samples.
func rank(p float64, total int64) int64 {
	p = min(max(p, 0), 100)
	place, rem := grid.MulDiv(total, int64(math.Round(p*billionthsInPercent)), billion)
	if rem > 0 {
		place++
	}
	return max(place, 1)
}

// SetPercentiles sets P50, P90, P99 and P999 of d from its histogram.
func SetPercentiles(d *Distribution) {
	d.P50 = d.Percentile(50)
	d.P90 = d.Percentile(90)
	d.P99 = d.Percentile(99)
	d.P999 = d.Percentile(99.9)
}
