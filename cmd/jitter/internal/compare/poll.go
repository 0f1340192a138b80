package compare

import (
	"fmt"
	"slices"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/term"
	"github.com/takt/takt/jitter"
)

// minInterruption is the shortest gap between two clock readings that counts as an interruption, and so as time lost. It matches
// the definition in [jitter.Polling].
const minInterruption = jitter.Nanos(time.Microsecond)

// allPolls reports whether every readable run is a poll (a run that spins reading the clock), and at least one run is.
func allPolls(runs []*Run) bool {
	isPoll := func(r *Run) bool { return r.polled }
	isOther := func(r *Run) bool { return r.Err == nil && !r.polled }
	return slices.ContainsFunc(runs, isPoll) && !slices.ContainsFunc(runs, isOther)
}

// heading returns the name of the compared distribution, for display.
func (c *Comparison) heading() string {
	if c.polls {
		return "gaps"
	}
	return c.basis
}

// figureNames returns kindNames, with "time lost" in place of "missed" if the runs are polls.
func (c *Comparison) figureNames() []string {
	names := kindNames
	if c.polls {
		names[missedShare] = "time lost"
	}
	return names[:]
}

// mergeTimeLost merges into f the fraction of the run that the polling thread t lost. length is the run's duration.
func (f *figure) mergeTimeLost(t *jitter.Thread, length jitter.Nanos) {
	if t.Polling == nil || !t.Polling.Lost.Known() || !length.Positive() {
		f.Value = unknown
		return
	}
	noiseFloor := 3 * float64(minInterruption) / float64(length) // ignore a difference of three events, as mergeMissed does
	f.mergeValue(float64(t.Polling.Lost)/float64(length), true, noiseFloor)
	f.low, f.high = f.Value, f.Value
}

// timeLost returns the total length, in nanoseconds, of the gaps that are at least minInterruption long.
func timeLost(gaps jitter.Histogram) (lost float64) {
	for _, b := range gaps {
		if b.Low >= minInterruption {
			lost += float64(b.Low) * float64(b.Count)
		}
	}
	return lost
}

// interruptionRate returns the highest rate of interruptions of any thread, per second. It returns unknown unless r records them.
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

// interruptionRow returns a table row with the interruption rates of before and after.
// Only the time lost is judged, not these rates.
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
