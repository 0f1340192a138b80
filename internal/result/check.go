package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// maxFigure is above any real count or duration (2^56 ns is over two years), and leaves room for sums.
const maxFigure = 1 << 56

// maxLost bounds the time lost in a ranking, which is a sum over all threads.
const maxLost = 1 << 62

// Limits on the lengths of the lists that plots are drawn from. Each is several times what a run saves.
const (
	maxSavedSteps     = 4096
	maxSavedIntervals = 256
	maxSavedSpikes    = 1024
	maxSavedParts     = 256 // for each spike
	maxSavedCulprits  = 1024
)

// plausible reports whether each value is Unknown, or from 0 to maxFigure.
func plausible[T figure](values ...T) bool {
	for _, v := range values {
		if v.Known() && (v < 0 || v > maxFigure) {
			return false
		}
	}
	return true
}

// Check tests the consistency of r, a result that was read from a file. It returns an error if figures contradict each other.
// If they agree but leave something out, it marks r so that its verdict is incomplete (see [MarkUncovered]).
func Check(r *Result) error {
	if !plausible(r.Duration, r.CPUTime) || r.Verdict.precedence() < 0 || r.Ending == "" {
		return errors.New("its duration, verdict or ending is missing or impossible")
	}
	for i := range r.Threads {
		if err := cmp.Or(r.Threads[i].check(), r.checkDeadlines(&r.Threads[i])); err != nil {
			return fmt.Errorf("thread %d: %w", i, err)
		}
	}
	if err := r.checkRanking(r.Ranking); err != nil {
		return fmt.Errorf("ranking: %w", err)
	}
	MarkUncovered(r)
	return nil
}

// checkRanking returns an error if ranking, or a wider ranking within it, contradicts itself or r's threads. ranking may be
// nil.
func (r *Result) checkRanking(ranking *Ranking) error {
	if ranking == nil {
		return nil
	}
	threshold, culprits := ranking.Threshold, ranking.Culprits
	if threshold < 0 || !threshold.Known() || len(culprits) > maxSavedCulprits {
		return errors.New("its threshold or its number of culprits is impossible")
	}
	var worst, lost Nanos
	var spikes Count
	for i := range r.Threads {
		worst = max(worst, r.Threads[i].maxSpike())
	}
	for i, c := range culprits {
		switch {
		case c.Spikes < 1 || c.Spikes > maxFigure-spikes || c.Lost > maxLost-lost || c.Beat < 0 || c.Beat > maxFigure || c.PID < 0:
			return fmt.Errorf("culprit %d has impossible figures", i)
		case c.Span < 0 || c.Span > maxFigure:
			return fmt.Errorf("the span of culprit %d is impossible", i)
		case c.Worst <= threshold || c.Worst > worst:
			return fmt.Errorf("the worst spike of culprit %d is not between the threshold and the maximum of latency", i)
		case c.Lost < c.Worst || c.Lost/Nanos(c.Spikes) > c.Worst:
			return fmt.Errorf("the time lost to culprit %d does not fit its spikes", i)
		case i > 0 && c.Lost > culprits[i-1].Lost:
			return errors.New("its culprits are not in order of time lost")
		}
		spikes += c.Spikes
		lost += c.Lost
	}
	return r.checkRanking(ranking.Wider)
}

func (t *Thread) check() error {
	if !slices.Contains([]distributionName{"", ofWake, ofHardware}, distributionName(t.Judged)) {
		return fmt.Errorf("limits cannot judge %.40q", t.Judged)
	}
	if t.BoundedBy != "" && distributionName(t.BoundedBy) != ofFinish {
		return fmt.Errorf("limits cannot be bounded by %.40q", t.BoundedBy)
	}
	if !plausible(t.Unseen) || !plausible(t.UnseenMax) || !t.Unseen.Known() {
		return errors.New("its unseen cycles are impossible")
	}
	if !t.countsAddUp() {
		return errors.New("cycles and missed do not add up to the count of latency")
	}
	for name, d := range t.distributions() {
		if err := d.check(t.maxDropped(name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if err := t.checkPolling(); err != nil {
		return fmt.Errorf("polling: %w", err)
	}
	if !t.Watched.plausible() {
		return errors.New("its figures as a watched thread are impossible")
	}
	if !t.Timeline.plausible() {
		return errors.New("the timeline does not fit together")
	}
	if !t.plausibleIntervals() || !t.plausibleSpikes() {
		return errors.New("the intervals or spikes are impossible")
	}
	if slices.ContainsFunc(t.Spikes, func(s Spike) bool { return !s.partsAddUp() }) {
		return errors.New("the parts of a spike are too many, or do not add up to its latency")
	}
	aboveMax := func(v Nanos) bool { return exceeds(v, t.Lateness().Max) }
	spikeAboveMax := func(s Spike) bool { return exceeds(s.Latency, t.maxSpike()) }
	if slices.ContainsFunc(t.Timeline.Max, aboveMax) || slices.ContainsFunc(t.Spikes, spikeAboveMax) {
		return errors.New("the timeline or a spike is above the maximum of latency")
	}
	return nil
}

// maxSpike returns the longest that a spike of t can be.
// A watched thread's spike can begin in the interval before its cycle, and last until the cycle ends.
func (t *Thread) maxSpike() Nanos {
	longest := t.Lateness().Max
	if t.Interval != nil && t.Work != nil && longest.Known() {
		longest += t.Interval.Max.OrZero() + t.Work.Max.OrZero()
	}
	return longest
}

func (t *Thread) checkPolling() error {
	p := t.Polling
	if p == nil {
		return nil
	}
	switch {
	case !plausible(t.Polls, p.Interruptions, p.HardwareGaps, p.SMIs) || !plausible(p.Lost, p.HardwareMax, p.UnexplainedMax):
		return errors.New("its figures are impossible")
	case exceeds(t.Polls, t.Cycles) || exceeds(p.Interruptions, t.Cycles) || exceeds(p.HardwareGaps, p.Interruptions):
		return errors.New("its counts of readings, interruptions and the hardware's gaps do not fit together")
	case exceeds(p.HardwareMax, t.Latency.Max) || exceeds(p.UnexplainedMax, t.Latency.Max):
		return errors.New("a gap is above the maximum of latency")
	case exceeds(p.HardwareMax, p.Lost) || (p.Interruptions == 0 && exceeds(p.Lost, 0)):
		return errors.New("the time lost does not fit its interruptions")
	case p.HardwareMax == 0 && exceeds(p.HardwareGaps, 0):
		return errors.New("the hardware's gaps have no length")
	}
	return nil
}

func (w *Watched) plausible() bool {
	return w == nil || (w.PID >= 0 && w.TID >= 0 && plausible(w.SlackLost, w.Sleep, w.Lag) &&
		plausible(w.Threads, w.Deferred, w.MinorFaults, w.MajorFaults))
}

// exceeds reports whether a and b are both known, and a is the larger.
func exceeds[T figure](a, b T) bool { return a.Known() && b.Known() && a > b }

func (t *Thread) countsAddUp() bool {
	if !t.Cycles.Known() || !plausible(t.Cycles, t.Missed, t.Dropped, t.Unfinished, t.Overruns) {
		return false
	}
	return !t.Latency.Count.Known() || !t.Missed.Known() || t.Latency.Count == t.Deadlines()
}

// maxDropped returns how many samples the named distribution can have in its count, but not in its histogram.
func (t *Thread) maxDropped(name distributionName) int64 {
	dropped := int64(min(t.Dropped, maxFigure))
	// Latency and finish have a sample for each deadline, so dropping a cycle also drops the samples of the deadlines that it missed.
	if dropped > 0 && (name == ofLatency || name == ofFinish) {
		return dropped + int64(min(t.Missed, maxFigure))
	}
	return dropped
}

func (l *Timeline) plausible() bool {
	steps := len(l.Max)
	if steps > maxSavedSteps || len(l.Missed) != steps || len(l.Drift) != steps {
		return false
	}
	return plausible(l.Max...) && plausible(l.Missed...) && l.Step >= 0 && l.Step <= maxFigure/maxSavedSteps
}

func (t *Thread) plausibleIntervals() bool {
	v := t.Intervals
	return len(v.Packed) <= maxSavedIntervals && v.Step >= 0 && v.Step <= maxFigure/maxSavedIntervals
}

func (t *Thread) plausibleSpikes() bool {
	impossible := func(s Spike) bool { return !plausible(s.At, s.Latency) || !s.plausibleTracks() }
	return len(t.Spikes) <= maxSavedSpikes && !slices.ContainsFunc(t.Spikes, impossible)
}

// plausibleTracks reports whether each track's slices are in order of their start, and end no later than the spike.
func (s *Spike) plausibleTracks() bool {
	for _, track := range s.Tracks {
		earliest := Nanos(-maxFigure)
		for _, slice := range track.Slices {
			outside := slice.At > s.Latency || slice.Length > min(s.Latency, maxFigure)-slice.At
			if slice.At < earliest || slice.Length < 0 || outside || slice.PID < 0 {
				return false
			}
			earliest = slice.At
		}
		if track.CPU < 0 || track.Omitted < 0 {
			return false
		}
	}
	return true
}

func (s *Spike) partsAddUp() bool {
	if len(s.Parts) == 0 {
		return true
	}
	left := s.Latency
	for _, p := range s.Parts {
		if p.Length < 0 || p.Length > left || p.PID < 0 {
			return false
		}
		left -= p.Length
	}
	return left == 0 && s.Latency.Known() && len(s.Parts) <= maxSavedParts
}

// check tests the figures against each other. Up to maxDropped samples may be missing from the histogram.
func (d *Distribution) check(maxDropped int64) error {
	figures := []Nanos{d.Min, d.Mean, d.P50, d.P90, d.P99, d.P999, d.Max}
	outside := func(v Nanos) bool { return v.Known() && (v > d.Max || (d.Min.Known() && v < d.Min)) }
	noCount := !d.Count.Positive()
	noHistogram := len(d.Histogram) == 0 && d.Overflows == 0
	switch {
	case !plausible(figures...) || !plausible(d.Unit) || !plausible(d.Count, d.Overflows) || slices.ContainsFunc(figures, outside):
		return errors.New("its figures do not fit together")
	case noCount && (slices.ContainsFunc(figures, Nanos.Known) || len(d.Histogram) > 0):
		return errors.New("it has figures, but no count")
	case noHistogram && d.Max == 0 && maxDropped == 0:
		return errors.New("it has neither a histogram nor a maximum")
	case d.Overflows > d.Count || !d.Overflows.Known():
		return errors.New("it has more overflows than samples")
	case noHistogram: // harmless, because no limit on a percentile can then pass
		return nil
	}
	return d.checkHistogram(maxDropped)
}

// checkHistogram returns an error if the histogram contradicts the count, the maximum, the mean or the percentiles of d.
func (d *Distribution) checkHistogram(maxDropped int64) error {
	missing := int64(d.Count - d.Overflows)
	minSum := 0.0
	for _, b := range d.Histogram {
		missing -= b.Count
		if b.Count < 0 || missing < 0 || b.Low > d.Max {
			return errors.New("its histogram does not fit its count and maximum")
		}
		minSum += float64(b.Low) * float64(b.Count)
	}
	held := int64(d.Count) - missing
	if missing > maxDropped {
		return fmt.Errorf("its histogram holds %d samples of a count of %d", held, d.Count)
	}
	const floatError = 1e-3 // far more than a sum loses in a year of samples
	rounding := float64(max(d.Unit, 1)) + 1
	if (float64(d.Mean)+rounding)*float64(held) < minSum*(1-floatError) {
		return errors.New("its mean is below that of its histogram")
	}
	for p, saved := range map[float64]Nanos{50: d.P50, 90: d.P90, 99: d.P99, 99.9: d.P999} {
		if saved.Known() && d.Max.Known() && saved != d.Percentile(p) {
			return errors.New("its percentiles are not those of its histogram")
		}
	}
	return nil
}
