package compare

import (
	"slices"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/plot"
	"github.com/takt/takt/jitter"
)

// A run is cut into parts of equal length, to see how much its figures vary by themselves.
const (
	mostParts  = 8
	leastParts = 4 // fewer say nothing of variation
)

// longRun is the length from which the parts of a run show how its machine drifts.
const longRun = jitter.Nanos(5 * time.Second)

// partFigures holds a value for each of FigureNames.
type partFigures [len(FigureNames)]float64

// addParts finds each figure again for every part of the run. It adds nothing if r lacks the data.
func (v *View) addParts(r *jitter.Result) {
	steps := len(r.Threads[0].Intervals.Packed)
	count := min(steps, mostParts)
	if count < leastParts {
		return
	}
	worst := make([]partFigures, count)
	for i := range r.Threads {
		for part := range worst {
			figures, ok := figuresOfPart(&r.Threads[i], steps, part, count)
			if !ok {
				return
			}
			for j, value := range figures {
				worst[part][j] = max(worst[part][j], value)
			}
		}
	}
	for i := range v.Figures {
		f := &v.Figures[i]
		for _, part := range worst {
			f.parts = append(f.parts, part[i])
		}
		slices.Sort(f.parts)
		f.short = r.Duration < longRun
	}
}

// figuresOfPart returns a thread's figures in one of count parts, of a run of so many steps.
func figuresOfPart(t *jitter.Thread, steps, part, count int) (figures partFigures, ok bool) {
	if len(t.Intervals.Packed) < steps || len(t.Timeline.Missed) < count {
		return figures, false
	}
	var histograms []jitter.Histogram
	for step := part * steps / count; step < (part+1)*steps/count; step++ {
		h, err := t.Intervals.Histogram(step)
		if err != nil {
			return figures, false
		}
		histograms = append(histograms, h)
	}
	d := jitter.Distribution{Histogram: plot.Merge(histograms...), Max: t.Latency.Max}
	for i, percentile := range []float64{50, 99, 99.9, 100} {
		figures[i] = float64(d.Max) // a part without samples was stalled from end to end
		if len(d.Histogram) > 0 {
			figures[i] = float64(d.Percentile(percentile))
		}
	}
	if t.Polling != nil {
		figures[Missed] = lostShare(d.Histogram)
		return figures, true
	}
	var missed float64
	n := len(t.Timeline.Missed)
	for _, m := range t.Timeline.Missed[part*n/count : (part+1)*n/count] {
		missed += float64(m)
	}
	figures[Missed] = missed * float64(count) / float64(max(t.Deadlines(), 1))
	return figures, true
}
