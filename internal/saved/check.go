package saved

import (
	"errors"
	"fmt"
	"slices"

	"github.com/takt/takt/jitter"
)

// most is above any count or duration, and leaves room for arithmetic.
const most = 1 << 56

func sane[T jitter.Nanos | jitter.Count](values ...T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v < 0 || (v > most && v != jitter.Unknown) })
}

// check refuses figures that contradict each other. A key that is missing reads
// as zero, which would pass any limit.
func check(r *jitter.Result) error {
	verdicts := []jitter.Verdict{jitter.Pass, jitter.Fail, jitter.Incomplete, jitter.None}
	if !sane(r.Duration, r.CPUTime) || !slices.Contains(verdicts, r.Verdict) {
		return errors.New("the result is damaged: its duration or verdict is impossible")
	}
	for i := range r.Threads {
		if err := checkThread(&r.Threads[i]); err != nil {
			return fmt.Errorf("the result is damaged: thread %d: %w", i, err)
		}
	}
	return nil
}

func checkThread(t *jitter.Thread) error {
	if !sane(t.Cycles, t.Missed, t.Dropped) || t.Cycles == jitter.Unknown || (t.Latency.Count != jitter.Unknown && t.Latency.Count != t.Deadlines()) {
		return errors.New("cycles and missed do not add up to the count of latency")
	}
	for _, name := range jitter.Distributions {
		d := t.Distribution(name)
		if d == nil {
			continue
		}
		if !sane(d.Min, d.Mean, d.P50, d.P90, d.P99, d.P999, d.Max, d.Unit) || !sane(d.Count, d.Overflows) || d.Min > d.Max ||
			slices.ContainsFunc([]jitter.Nanos{d.Mean, d.P50, d.P90, d.P99, d.P999}, func(v jitter.Nanos) bool { return v != jitter.Unknown && (v > d.Max || v < d.Min) }) {
			return fmt.Errorf("the figures of %s do not fit together", name)
		}
		left := int64(min(d.Count, most) - min(d.Overflows, most))
		for _, b := range d.Histogram {
			if left -= b.Count; b.Count < 0 || left < 0 || b.Low > d.Max || d.Max == jitter.Unknown {
				return fmt.Errorf("the histogram of %s does not fit its count and maximum", name)
			}
		}
		if d.Max != jitter.Unknown && (d.Count == 0 || (d.Max == 0 && len(d.Histogram) == 0 && d.Overflows == 0)) {
			return fmt.Errorf("%s is missing, or its maximum is", name)
		}
	}
	line := t.Timeline
	if n := len(line.Max); n > 4096 || len(line.Missed) != n || len(line.Drift) != n || !sane(line.Max...) || !sane(line.Missed...) || line.Step < 0 || line.Step > most/4096 {
		return errors.New("the timeline does not fit together")
	}
	if len(t.Intervals.Packed) > 256 || t.Intervals.Step < 0 || t.Intervals.Step > most/256 || len(t.Spikes) > 1024 ||
		slices.ContainsFunc(t.Spikes, func(s jitter.Spike) bool { return !sane(s.At, s.Latency) }) {
		return errors.New("the intervals or spikes are impossible")
	}
	return nil
}
