package importer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/rt"
)

// most is above any count or duration, and leaves room for arithmetic.
const most = 1 << 56

func sane[T jitter.Nanos | jitter.Count](values ...T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v < 0 || (v > most && v != jitter.Unknown) })
}

// check is the one test of a saved result's consistency. It refuses figures that contradict
// each other. Where they agree but leave something out, it makes the result incomplete.
func check(r *jitter.Result) error {
	verdicts := []jitter.Verdict{jitter.Pass, jitter.Fail, jitter.Incomplete, jitter.None}
	if !sane(r.Duration, r.CPUTime) || !slices.Contains(verdicts, r.Verdict) || r.Ending == "" {
		return errors.New("its duration, verdict or ending is missing or impossible")
	}
	for i := range r.Threads {
		if err := checkThread(&r.Threads[i]); err != nil {
			return fmt.Errorf("thread %d: %w", i, err)
		}
	}
	if err := checkWindow(r); err != nil {
		return err
	}
	return checkVerdict(r)
}

// checkWindow looks for every CPU and deadline of a complete run. Only two methods keep
// to one schedule throughout, so that their duration tells how many deadlines there were.
func checkWindow(r *jitter.Result) error {
	const edges = 1 // deadline, by where the window's ends fall between two
	method := jitter.Method(r.Obtained["method"])
	if r.Ending != jitter.Complete || r.Duration == jitter.Unknown || (method != jitter.Absolute && method != jitter.Callback) {
		return nil
	}
	leftOut := func(format string, args ...any) {
		r.Ending = jitter.Interrupted
		r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
	}
	if cpus, err := rt.ParseCPUSet(r.Obtained["cpus"]); err == nil && len(cpus) > len(r.Threads) {
		leftOut("The result has figures for only %d of its %d CPUs.", len(r.Threads), len(cpus))
	}
	for i := range r.Threads {
		t := &r.Threads[i]
		if err := t.Rate.Validate(); err != nil {
			return fmt.Errorf("thread %d: %w", i, err)
		}
		due, _ := grid.MulDiv(int64(r.Duration), t.Rate.N, int64(t.Rate.Per))
		switch counted := int64(t.Latency.Count); {
		case counted == jitter.Unknown:
		case counted-edges > due && t.Dropped == 0: // dropped samples are not cut to the window
			return fmt.Errorf("thread %d: %d deadlines do not fit in %v at its rate", i, counted, r.Duration)
		case counted+edges < due && r.Ending == jitter.Complete:
			leftOut("The result accounts for only %d of the %d deadlines on %s.", counted, due, t.Name)
		}
	}
	return nil
}

// checkVerdict judges the result again by its own limits.
func checkVerdict(r *jitter.Result) error {
	var limits []jitter.Limit
	for _, j := range r.Limits {
		limits = append(limits, j.Limit)
	}
	stored := r.Verdict
	r.Judge(limits...)
	switch r.Verdict {
	case stored:
	case jitter.Incomplete:
		r.Notes = append(r.Notes, fmt.Sprintf("It was saved with the verdict %s, which its figures do not show.", stored))
	default:
		return fmt.Errorf("its verdict is %s, but its figures and limits give %s", stored, r.Verdict)
	}
	return nil
}

func checkThread(t *jitter.Thread) error {
	counted := t.Latency.Count != jitter.Unknown && t.Missed != jitter.Unknown
	if !sane(t.Cycles, t.Missed, t.Dropped, t.Unfinished) || t.Cycles == jitter.Unknown || (counted && t.Latency.Count != t.Deadlines()) {
		return errors.New("cycles and missed do not add up to the count of latency")
	}
	for _, name := range jitter.Distributions {
		d := t.Distribution(name)
		if d == nil {
			continue
		}
		if err := checkDistribution(d, mostDropped(t, name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := checkHistory(t); err != nil {
		return err
	}
	aboveMax := func(v jitter.Nanos) bool { return v != jitter.Unknown && v > t.Latency.Max }
	spikeAboveMax := func(s jitter.Spike) bool { return aboveMax(s.Latency) }
	if slices.ContainsFunc(t.Timeline.Max, aboveMax) || slices.ContainsFunc(t.Spikes, spikeAboveMax) {
		return errors.New("the timeline or a spike is above the maximum of latency")
	}
	return nil
}

// mostDropped returns how many samples the named distribution can have in its count, but not in its histogram.
func mostDropped(t *jitter.Thread, name string) int64 {
	dropped := int64(min(t.Dropped, most))
	if dropped > 0 && (name == "latency" || name == "finish") { // a cycle stands for the deadlines that it missed, too
		return dropped + int64(min(t.Missed, most))
	}
	return dropped
}

func checkDistribution(d *jitter.Distribution, mostDropped int64) error {
	figures := []jitter.Nanos{d.Min, d.Mean, d.P50, d.P90, d.P99, d.P999, d.Max}
	outside := func(v jitter.Nanos) bool {
		return v != jitter.Unknown && (v > d.Max || (v < d.Min && d.Min != jitter.Unknown))
	}
	switch {
	case !sane(figures...) || !sane(d.Unit) || !sane(d.Count, d.Overflows) || slices.ContainsFunc(figures, outside):
		return errors.New("its figures do not fit together")
	case (d.Count == 0 || d.Count == jitter.Unknown) && (slices.Min(figures) != jitter.Unknown || len(d.Histogram) > 0):
		return errors.New("it has figures, but no count")
	case d.Max == 0 && len(d.Histogram) == 0 && d.Overflows == 0 && mostDropped == 0:
		return errors.New("it has neither a histogram nor a maximum")
	case d.Overflows > d.Count || d.Overflows == jitter.Unknown:
		return errors.New("it has more overflows than samples")
	case len(d.Histogram) == 0 && d.Overflows == 0: // then no percentile can be judged
		return nil
	}
	return checkHistogram(d, mostDropped)
}

func checkHistogram(d *jitter.Distribution, mostDropped int64) error {
	left := int64(d.Count - d.Overflows)
	leastSum := 0.0
	for _, b := range d.Histogram {
		left -= b.Count
		if b.Count < 0 || left < 0 || b.Low > d.Max {
			return errors.New("its histogram does not fit its count and maximum")
		}
		leastSum += float64(b.Low) * float64(b.Count)
	}
	if left > mostDropped {
		return fmt.Errorf("its histogram holds %d samples of a count of %d", int64(d.Count)-left, d.Count)
	}
	const floatError = 1e-3 // far more than a sum loses in a year of samples
	rounding := float64(max(d.Unit, 1)) + 1
	if (float64(d.Mean)+rounding)*float64(int64(d.Count)-left) < leastSum*(1-floatError) {
		return errors.New("its mean is below that of its histogram")
	}
	for p, stored := range map[float64]jitter.Nanos{50: d.P50, 90: d.P90, 99: d.P99, 99.9: d.P999} {
		if stored != jitter.Unknown && d.Max != jitter.Unknown && stored != d.Percentile(p) {
			return errors.New("its percentiles are not those of its histogram")
		}
	}
	return nil
}

// checkHistory bounds what the plots are drawn from.
func checkHistory(t *jitter.Thread) error {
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
