package dropin

import (
	"fmt"

	"github.com/takt/takt/internal/result"
)

const microsecond = 1000 // in nanoseconds

// A cpuStats holds the figures of one polled CPU, which oslat calls a core. A gap is the time between two readings of the CPU's
// counter.
type cpuStats struct {
	megahertz int64 // the frequency of the CPU's counter
	cpu       int64
	min, max  int64   // the shortest and longest gap, rounded for display, in ns
	average   float64 // the mean of the gaps after rounding each for display, in µs
	counts    []int64 // the number of gaps in each bucket; the last bucket includes the overflows
}

// unit returns the resolution of the figures, in ns: 1 µs, or 1 ns if the bucket width is not a whole number of microseconds.
func (r *OslatRun) unit() int64 {
	if r.Width%microsecond != 0 {
		return 1
	}
	return microsecond
}

// displayed rounds gap as oslat does for display. Both gap and the result are in ns. At a resolution of 1 µs, a gap below 1 µs
// shows as 1 µs, a gap from 1 µs to below 2 µs shows as 2 µs, and so on.
func (r *OslatRun) displayed(gap int64) int64 {
	if r.unit() == 1 {
		return gap
	}
	return (gap/microsecond + 1) * microsecond
}

// inMicros formats nanos as microseconds.
func (r *OslatRun) inMicros(nanos int64) string {
	if r.unit() == 1 {
		return fmt.Sprintf("%d.%03d", nanos/microsecond, nanos%microsecond)
	}
	return fmt.Sprint(nanos / microsecond)
}

// bucketName returns the upper edge of bucket i, in microseconds.
func (r *OslatRun) bucketName(i int64) string { return r.inMicros(r.origin + (i+1)*r.Width) }

// count sorts the gaps of r.report into oslat's buckets, and stores the figures in r.cpus.
func (r *OslatRun) count() {
	threads := r.report.Threads
	if r.Bias {
		r.origin = r.displayed(shortestGap(threads))
	}
	for i := range threads {
		r.cpus = append(r.cpus, r.countCPU(&threads[i]))
	}
}

// shortestGap returns the shortest gap of any thread in ns, or 0 if there is none.
func shortestGap(threads []result.Thread) int64 {
	shortest := result.Nanos(result.Unknown)
	for _, t := range threads {
		shortest = min(shortest, t.Latency.Min)
	}
	return int64(shortest.OrZero())
}

// countCPU sorts the gaps of t into oslat's buckets. It never counts a gap as shorter than it was.
func (r *OslatRun) countCPU(t *result.Thread) cpuStats {
	c := cpuStats{cpu: int64(t.CPU), counts: make([]int64, r.Buckets)}
	c.megahertz = int64(t.Polling.Hertz) / 1e6
	gaps := &t.Latency
	if gaps.Count == 0 {
		return c
	}
	c.min = r.displayed(int64(gaps.Min))
	c.max = r.displayed(int64(gaps.Max))
	add := func(gap, count int64) {
		index := max(gap-r.origin, 0) / r.Width
		c.counts[min(index, r.Buckets-1)] += count
		c.average += float64(r.displayed(gap)) / microsecond * float64(count) / float64(gaps.Count)
	}
	for _, b := range gaps.Histogram {
		add(int64(result.UpperEdge(gaps, b)), b.Count)
	}
	if t.Dropped > 0 {
		add(int64(gaps.Max), int64(t.Dropped))
		r.warn(fmt.Sprintf("%d gaps on CPU %d came faster than they could be sorted, so each counts as the longest", t.Dropped, t.CPU))
	}
	return c
}
