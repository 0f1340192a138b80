package result

import (
	"fmt"

	"github.com/takt/takt/internal/grid"
)

// deadlineTolerance allows for a window that holds one deadline more or less, depending on where its ends fall.
const deadlineTolerance = 1

// MarkUncovered checks that a complete run has figures for every CPU, and for every deadline or (for a poll) the whole
// duration. If any are missing, it sets r.Ending to Interrupted and adds a note. Producers call it as well as [Check], so that
// a saved result keeps its verdict when it is read.
func MarkUncovered(r *Result) {
	if !r.countsFollowDuration() || len(r.Threads) == 0 {
		return
	}
	note := r.uncovered()
	if note != "" {
		r.Ending = Interrupted
		r.Notes = append(r.Notes, note)
	}
}

// countsFollowDuration reports whether the duration tells how many samples r should have.
func (r *Result) countsFollowDuration() bool {
	return (r.Sampling.Deadlines == DeadlinesAligned || r.Sampling.Gaps) && r.Ending == Complete && r.Duration.Known()
}

// uncovered returns a note on the first thing that r leaves out, or "".
func (r *Result) uncovered() string {
	if len(r.Setup.CPUs) > len(r.Threads) {
		return fmt.Sprintf("The result has figures for only %d of its %d CPUs.", len(r.Threads), len(r.Setup.CPUs))
	}
	for i := range r.Threads {
		t := &r.Threads[i]
		switch {
		case r.Sampling.Gaps && !t.gapsCover(r.Duration):
			return fmt.Sprintf("The gaps on %s do not add up to the length of the run.", t.Name)
		case !r.Sampling.Gaps && t.Latency.Count < t.deadlinesIn(r.Duration)-deadlineTolerance:
			return fmt.Sprintf("The result accounts for only %d of the %d deadlines on %s.", t.Latency.Count, t.deadlinesIn(r.Duration), t.Name)
		}
	}
	return ""
}

// checkDeadlines returns an error if t has no valid rate, or more deadlines than fit in the run. It checks only a complete run
// whose duration determines the number of deadlines.
func (r *Result) checkDeadlines(t *Thread) error {
	if !r.countsFollowDuration() || r.Sampling.Gaps {
		return nil
	}
	if err := t.Rate.Validate(); err != nil {
		return err
	}
	// Dropped samples may lie outside the window, so with them the count may be too high.
	if t.Latency.Count.OrZero()-deadlineTolerance > t.deadlinesIn(r.Duration) && t.Dropped == 0 {
		return fmt.Errorf("%d deadlines do not fit in %v at its rate", t.Latency.Count, r.Duration)
	}
	return nil
}

func (t *Thread) deadlinesIn(length Nanos) Count {
	count, _ := grid.MulDiv(int64(length), t.Rate.N, int64(t.Rate.Per))
	return Count(count)
}

// gapsCover reports whether a polling thread's gaps can add up to the length of the run.
func (t *Thread) gapsCover(length Nanos) bool {
	if !t.Latency.Count.Known() || !t.Latency.Mean.Known() || t.Dropped != 0 {
		return true
	}
	const minFraction = 0.9 // the threads do not start and stop at quite the same time
	roundedUp := float64(t.Latency.Mean + 1)
	return roundedUp*float64(t.Latency.Count) >= minFraction*float64(length)
}
