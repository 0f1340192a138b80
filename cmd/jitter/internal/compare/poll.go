package compare

import (
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// minInterruption is the shortest gap that counts as time lost, as in [jitter.Polling].
const minInterruption = jitter.Nanos(time.Microsecond)

// allPolls reports whether every run that could be read is a poll, and there is one.
func allPolls(runs []*Run) bool {
	isPoll := func(r *Run) bool { return r.polled }
	isOther := func(r *Run) bool { return r.Err == nil && !r.polled }
	return slices.ContainsFunc(runs, isPoll) && !slices.ContainsFunc(runs, isOther)
}

// heading returns what the compared distribution is called.
func (c *Comparison) heading() string {
	if c.polls {
		return "gaps"
	}
	return c.basis
}

// figureNames returns kindNames as they apply to these runs.
func (c *Comparison) figureNames() []string {
	names := kindNames
	if c.polls {
		names[missedShare] = "time lost"
	}
	return names[:]
}

// mergeTimeLost merges into f the share of the run that the polling thread t lost. length is the run's duration.
func (f *figure) mergeTimeLost(t *jitter.Thread, length jitter.Nanos) {
	if t.Polling == nil || !t.Polling.Lost.Known() || !length.Positive() {
		f.Value = unknown
		return
	}
	noiseFloor := 3 * float64(minInterruption) / float64(length) // as with deadlines, a difference of three events is ignored
	f.mergeValue(float64(t.Polling.Lost)/float64(length), true, noiseFloor)
	f.low, f.high = f.Value, f.Value
}

// timeLost returns the nanoseconds that the interruptions among these gaps took.
func timeLost(gaps jitter.Histogram) (lost float64) {
	for _, b := range gaps {
		if b.Low >= minInterruption {
			lost += float64(b.Low) * float64(b.Count)
		}
	}
	return lost
}

// interruptionRate returns the highest rate of interruptions of any thread, per second, or unknown.
func interruptionRate(r *jitter.Result) float64 {
	if !r.Duration.Positive() {
		return unknown
	}
	var maxCount jitter.Count
	for i := range r.Threads {
		p := r.Threads[i].Polling
		if p == nil || !p.Interruptions.Known() {
			return unknown
		}
		maxCount = max(maxCount, p.Interruptions)
	}
	return float64(maxCount) / r.Duration.Duration().Seconds()
}

// interruptionRow shows the interruption rates of before and after. Only the time lost is judged, not these rates.
func interruptionRow(before, after runRow) []string {
	cell := func(r runRow) string {
		if r.Err != nil || !isKnown(r.interruptions) {
			return term.Blank
		}
		return fmt.Sprintf("%.1f", r.interruptions)
	}
	growth := term.Blank
	if after.Err == nil {
		growth = growthCell(before.interruptions, after.interruptions)
	}
	return []string{"interruptions/s", cell(before), cell(after), growth}
}
