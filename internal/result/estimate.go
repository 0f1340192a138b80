package result

import (
	"math"

	"github.com/takt/takt/internal/bucket"
)

// An estimate is the range in which one figure of one thread lies, in nanoseconds or as a count. The range is a single value
// unless some cycles were not fully measured.
type estimate struct {
	seen    Count // the figure over the recorded samples; Unknown if it was not measured
	bound   Count // an upper bound that allows for the cycles that were not recorded; Unknown if there is none
	partial bool  // some samples are only lower bounds, or are missing
}

func exactly[T figure](value T) estimate { return estimate{seen: Count(value), bound: Count(value)} }

// estimate returns the estimate of the figure of t that the limit l applies to.
func (r *Result) estimate(l Limit, t *Thread) estimate {
	var e estimate
	switch {
	case l.figure.isCount() && !r.Sampling.hasDeadlines():
		e = exactly(Count(Unknown))
	case l.figure == figureMissed:
		e = exactly(t.Missed)
	case l.figure == figureOverruns:
		e = exactly(t.Overruns)
	case l.of == ofHardware:
		e = estimateHardware(t.Polling)
	default:
		e = estimateDuration(l, t)
	}
	if l.figure.isCount() && e.bound.Known() {
		e.bound += t.unseenDeadlines()
	}
	if t.Watched != nil && t.Watched.StartedFinish > 0 && e.bound.Known() {
		e.bound = boundWithStarted(l, t, e.bound)
	}
	if t.Unfinished > 0 || t.Unaccounted != "" || t.Latency.AtLeast || t.Wake.AtLeast {
		e.bound = Unknown
		e.partial = true
	}
	return e
}

// boundWithStarted returns bound, the upper bound on the figure of t that l applies to, raised to allow for the threads that t started.
func boundWithStarted(l Limit, t *Thread, bound Count) Count {
	finish := t.Watched.StartedFinish
	switch {
	case l.figure == figureOverruns && float64(finish)*float64(t.Rate.N) > float64(t.Rate.Per):
		return max(bound, t.Cycles)
	case !l.figure.isCount() && (l.of == ofWork || l.of == ofFinish):
		return max(bound, Count(finish))
	}
	return bound
}

// unseenDeadlines returns how many deadlines a watched thread may have missed in its unseen cycles.
// UnseenMax includes the wait before such a cycle, which lasts up to one period.
func (t *Thread) unseenDeadlines() Count {
	if t.Watched == nil || t.Unseen <= 0 || t.Rate.N <= 0 || t.Rate.Per <= 0 {
		return 0
	}
	const maxCount = 1 << 53
	periods := math.Floor(float64(t.UnseenMax) * float64(t.Rate.N) / float64(t.Rate.Per))
	return Count(min(float64(t.Unseen)*max(periods-1, 0), maxCount))
}

// estimateHardware returns the longest gap in which the kernel did nothing. A gap that is not in the trace may have been such a gap.
func estimateHardware(p *Polling) estimate {
	if p == nil {
		return exactly(Count(Unknown))
	}
	return estimate{seen: Count(p.HardwareMax), bound: Count(max(p.HardwareMax, p.UnexplainedMax))}
}

// estimateDuration returns the estimate of the maximum, the mean or the percentile of t that l applies to.
func estimateDuration(l Limit, t *Thread) estimate {
	d := t.distribution(l.of)
	if d == nil {
		return exactly(Count(Unknown))
	}
	e := exactly(l.figureOf(d))
	if l.figure == figurePercentile && !e.seen.Known() && d.Overflows > 0 {
		e = estimate{seen: Count(d.minOverflow()), bound: Count(d.Max), partial: true}
	}
	if t.Unseen > 0 && l.of != ofWork && l.of != ofInterval && e.bound.Known() {
		e.bound = max(e.bound, Count(l.figureOf(d.with(t.Unseen, t.UnseenMax))))
	}
	if t.Dropped != 0 && l.figure != figureMax { // dropped samples count only in the maximum
		e.bound = Unknown
	}
	return e
}

// figureOf returns the maximum, the mean or the percentile of d that l applies to.
func (l Limit) figureOf(d *Distribution) Nanos {
	switch l.figure {
	case figureMax:
		return d.Max
	case figureMean:
		return d.Mean
	}
	return d.Percentile(l.percentile)
}

// minOverflow returns the smallest possible value of a sample beyond the histogram, or Unknown if the histogram is empty.
func (d *Distribution) minOverflow() Nanos {
	if len(d.Histogram) == 0 {
		return Unknown
	}
	top := d.Histogram[len(d.Histogram)-1]
	return min(d.clamp(top.High())+max(d.Unit, 1), d.Max)
}

// with returns the maximum, the mean and the histogram that d would have with count more samples of value.
func (d *Distribution) with(count Count, value Nanos) *Distribution {
	kept := float64(d.Histogram.Total())
	sum := float64(d.Mean)*kept + float64(value)*float64(count)
	return &Distribution{
		Max:       max(d.Max, value),
		Mean:      Nanos(math.Ceil(sum / (kept + float64(count)))),
		Histogram: d.Histogram.Plus(Histogram{bucketOf(min(value, Nanos(bucket.Highest)), int64(count))}),
	}
}
