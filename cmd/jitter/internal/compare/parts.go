package compare

import (
	"math"
	"slices"

	"github.com/takt/takt/jitter"
)

// A run is cut into parts of equal length, to see how much its figures vary by themselves.
const (
	maxParts = 8
	minParts = 4 // fewer say nothing of variation
)

// minGrossMissed is the number of missed deadlines in a part from which a rise can be gross. Smaller counts vary by chance,
// depending on whether a few cycles take just over or just under the period.
const minGrossMissed = 4

// partFigures holds a value for each of kindNames.
type partFigures [len(kindNames)]float64

// addParts finds each figure of latency again for every part of the run. It changes nothing if r lacks the data.
func (v *runView) addParts(r *jitter.Result) {
	steps := 0
	for i := range r.Threads {
		steps = max(steps, len(r.Threads[i].Intervals.Packed))
	}
	count := min(steps, maxParts)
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

// figuresOfPart returns a thread's figures in one of count parts of its run.
func figuresOfPart(t *jitter.Thread, part, count int) (figures partFigures, ok bool) {
	steps := len(t.Intervals.Packed)
	first, end := part*steps/count, (part+1)*steps/count
	var histograms []jitter.Histogram
	for step := first; step < end; step++ {
		h, err := t.Intervals.Histogram(step)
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

// stallsIn looks at the stalls of t around the interval between from and to. missed is the number of deadlines missed by stalls
// that began in the interval. earlier is the longest stall that began before the interval and certainly lasted until its middle.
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

// mergeInterval raises f.low and f.high to at least the figure's confidence interval in d, one thread's distribution.
func (f *figure) mergeInterval(d *jitter.Distribution) {
	const (
		z = 2.33 // of the normal distribution, for alpha on one side
		// If two runs are alike, the chance that minTop samples of one exceed the other's maximum is below alpha.
		minTop = 7
	)
	total := float64(d.Histogram.Total()) + float64(d.Overflows)
	value := figuresOf(d)[f.kind]
	// fromTop returns the sample of that rank, counted from the highest. It is the figure itself if there is no histogram.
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
