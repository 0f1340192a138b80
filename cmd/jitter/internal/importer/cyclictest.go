package importer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/takt/takt/jitter"
)

// A column is what cyclictest recorded of one thread, in its own unit.
type column struct {
	counts              [][2]int64 // bucket and count, rising
	overflows, min, max int64
	average             float64
	cpu, missed         int64 // -1 if unknown
	dropped             int64 // among the overflows
}

// mostCount keeps sums, and the change of unit, from overflowing.
const mostCount = 1 << 50

func convert(columns []column, unit jitter.Nanos) (*jitter.Result, error) {
	r := &jitter.Result{
		Format: jitter.Format, Ending: jitter.Complete, Duration: jitter.Unknown, CPUTime: jitter.Unknown, Tool: "cyclictest",
		Asked: jitter.Settings{}, Obtained: jitter.Settings{"method": "cyclictest"},
		Setup: jitter.Setup{Method: "cyclictest"},
		Notes: []string{"cyclictest records wake alone: a stall is one sample, so its percentiles leave out what that cost."},
	}
	if unit > 1 {
		r.Notes = append(r.Notes, "It rounds down to whole microseconds, so each figure may be up to 1µs too low.")
	}
	var overflows jitter.Count
	for i, c := range columns {
		wake, err := c.distribution(unit)
		if err != nil {
			return nil, fmt.Errorf("thread %d: %w", i, err)
		}
		const unknown = jitter.Unknown
		t := jitter.Thread{
			Name: fmt.Sprint("T", i), CPU: unknown, Policy: "unknown", Priority: unknown, Slack: unknown, Slice: unknown, Cycles: wake.Count,
			Missed: unknown, Overruns: unknown, Rests: unknown, Drift: unknown, Latency: jitter.UnknownDistribution(unknown), Wake: wake, Spikes: []jitter.Spike{},
		}
		if c.dropped < 0 || c.dropped > c.overflows {
			return nil, fmt.Errorf("thread %d: %d dropped samples do not fit %d overflows", i, c.dropped, c.overflows)
		}
		t.Dropped = jitter.Count(c.dropped)
		if c.cpu >= 0 {
			t.Name, t.CPU = fmt.Sprintf("T%d cpu%d", i, c.cpu), jitter.Count(c.cpu)
		}
		if c.missed >= 0 && c.missed < mostCount {
			t.Missed = jitter.Count(c.missed)
		}
		r.Threads, overflows = append(r.Threads, t), overflows+wake.Overflows
	}
	if overflows > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%v samples lie outside its histogram. They are in the count and the maximum; a percentile among them is unknown.", overflows))
	}
	r.Judge()
	return r, nil
}

func (c column) distribution(unit jitter.Nanos) (jitter.Distribution, error) {
	d := jitter.UnknownDistribution(jitter.Count(c.overflows))
	d.Unit, d.Overflows = unit, d.Count
	total := 0.0
	for _, pair := range c.counts {
		total += float64(pair[0]) * float64(pair[1])
		if pair[0] < c.min || pair[0] > c.max || pair[1] < 0 || pair[1] > mostCount || c.max > mostCount || c.min < 0 || d.Count > mostCount {
			return d, fmt.Errorf("%d samples in bucket %d do not fit a minimum of %d and a maximum of %d", pair[1], pair[0], c.min, c.max)
		}
		b := jitter.BucketOf(jitter.Nanos(pair[0])*unit, pair[1])
		if d.Count += jitter.Count(b.Count); len(d.Histogram) > 0 && d.Histogram[len(d.Histogram)-1].Low == b.Low {
			d.Histogram[len(d.Histogram)-1].Count += b.Count
		} else {
			d.Histogram = append(d.Histogram, b)
		}
	}
	switch n := len(c.counts); {
	case d.Count == 0 && c.max == 0:
		return d, nil
	case slices.Min([]int64{c.overflows, c.min, c.max - c.min}) < 0 || max(c.overflows, c.max) > mostCount || !(c.average >= 0 && c.average <= float64(c.max)):
		return d, errors.New("its count, minimum, average and maximum do not fit together")
	case c.overflows == 0 && (n == 0 || c.counts[0][0] != c.min || c.counts[n-1][0] != c.max):
		return d, fmt.Errorf("rows are missing: the histogram does not reach from the minimum of %d to the maximum of %d", c.min, c.max)
	case c.overflows == 0 && math.Abs(total/float64(d.Count)-c.average) > 1:
		return d, fmt.Errorf("rows are missing: the histogram does not have the average of %v", c.average)
	}
	d.Min, d.Mean, d.Max = jitter.Nanos(c.min)*unit, jitter.Nanos(math.Round(c.average*float64(unit))), jitter.Nanos(c.max)*unit
	d.P50, d.P90, d.P99, d.P999 = d.Percentile(50), d.Percentile(90), d.Percentile(99), d.Percentile(99.9)
	return d, nil
}
