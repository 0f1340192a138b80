package compare

import (
	"math"
	"slices"

	"github.com/takt/takt/jitter"
)

// A run is cut into slices of equal duration, called parts, to estimate how much each figure varies at random within one run.
const (
	maxParts = 8
	minParts = 4 // fewer parts are too few to estimate the variation
)

// minGrossMissed is the number of missed deadlines in a part from which a rise can be gross (see grossFactors). Smaller counts vary
// at random, depending on whether a few cycles take just over or just under the period.
const minGrossMissed = 4

// partFigures holds a value for each of kindNames.
type partFigures [len(kindNames)]float64

// addParts sets the parts of each of v's figures: the worst thread's value in every part of r. It changes nothing if r lacks the
// data.
func (v *runView) addParts(r *jitter.Result) {
	intervals := 0
	for i := range r.Threads {
		intervals = max(intervals, len(r.Threads[i].Intervals.Packed))
	}
	count := min(intervals, maxParts)
	if count < minParts || !r.Duration.Positive() {
		return
	}
	worst := make([]partFigures, count)
	for i := range r.Threads {
		for part := range worst {
			figures, ok := figuresOfPart(&r.Threads[i], part, count)
			if !ok {
				return
			}
			for j, value := range figures {
				worst[part][j] = max(worst[part][j], value)
			}
		}
	}
	for i := range v.Figures {
		if r.Sampling.Gaps && i < maximum {
			continue // a poll counts short gaps once a second, so only its interruptions fall in the right parts
		}
		f := &v.Figures[i]
		f.parts = nil
		for _, part := range worst {
			f.parts = append(f.parts, part[i])
		}
		slices.Sort(f.parts)
	}
}

// figuresOfPart cuts the run into count parts, and returns t's figures in the part with the index part. ok is false if one of t's
// interval histograms cannot be decoded.
func figuresOfPart(t *jitter.Thread, part, count int) (figures partFigures, ok bool) {
	intervals := len(t.Intervals.Packed)
	first, end := part*intervals/count, (part+1)*intervals/count
	var histograms []jitter.Histogram
	for interval := first; interval < end; interval++ {
		h, err := t.Intervals.Histogram(interval)
		if err != nil {
			return figures, false
		}
		histograms = append(histograms, h)
	}
	d := jitter.Distribution{Histogram: jitter.Histogram{}.Plus(histograms...), Max: t.Lateness().Max}
	from, to := jitter.Nanos(first)*t.Intervals.Step, jitter.Nanos(end)*t.Intervals.Step
	stall, missed := stallsIn(t, from, to)
	for i, percentile := range percentiles {
		figures[i] = float64(stall) // a part without samples was stalled from end to end, or had no deadline
		if len(d.Histogram) > 0 {
			figures[i] = float64(d.Percentile(percentile))
		}
	}
	figures[maximum] = max(figures[maximum], float64(stall))
	figures[missedShare] = missed * float64(count) / float64(max(t.Deadlines(), 1))
	if t.Polling != nil {
		figures[missedShare] = timeLost(d.Histogram) / float64(max(to-from, 1))
	}
	return figures, true
}

// stallsIn reads the stalls of t between the times from and to, which count from the start of the run. missed is the number of
// deadlines missed in stalls that began in that range. earlier is the longest stall that began before from and certainly lasted
// until the middle of the range.
func stallsIn(t *jitter.Thread, from, to jitter.Nanos) (earlier jitter.Nanos, missed float64) {
	for i, longest := range t.Timeline.Max {
		at := jitter.Nanos(i) * t.Timeline.Step
		switch {
		case !longest.Known() || at >= to:
		case at >= from && i < len(t.Timeline.Missed):
			missed += float64(t.Timeline.Missed[i])
		case at+longest >= from+(to-from)/2:
			earlier = max(earlier, longest)
		}
	}
	return earlier, missed
}

// mergeConfidenceInterval raises f.low and f.high to at least the figure's confidence interval in d, one thread's distribution.
func (f *figure) mergeConfidenceInterval(d *jitter.Distribution) {
	const (
		z = 2.33 // the z-score for a one-sided test at the level alpha
		// If two runs are alike, the probability that minTop samples of one exceed the other's maximum is below alpha.
		minTop = 7
	)
	total := float64(d.Histogram.Total()) + float64(d.Overflows)
	value := percentilesOf(d)[f.kind]
	// fromTop returns the sample of that rank, counted from the highest. Without a histogram, it returns value.
	fromTop := func(rank float64) jitter.Nanos {
		if len(d.Histogram) == 0 {
			return value
		}
		return min(d.Percentile(100*(total-rank+0.5)/total), d.Max)
	}
	share := percentiles[f.kind] / 100
	rank := total * (1 - share)
	margin := z * math.Sqrt(rank*share)
	f.low = max(f.low, float64(min(value, fromTop(max(rank+margin, minTop)))))
	f.high = max(f.high, float64(max(value, fromTop(max(rank-margin, 1)))))
}
