package result

import (
	"fmt"

	"github.com/takt/takt/internal/grid"
)

// CheckCoverage looks for every CPU, and every deadline or reading, of a complete run. If some are
// left out, it makes the run an interrupted one, with a note. It is an error if there are too many deadlines.
func CheckCoverage(r *Result) error {
	// Only with these does the duration tell how many samples there were.
	fixedSchedule, polled := r.Sampling.Deadlines == DeadlinesAligned, r.Sampling.Gaps
	if (!fixedSchedule && !polled) || r.Ending != Complete || !r.Duration.Known() {
		return nil
	}
	leftOut := func(format string, args ...any) {
		r.Ending = Interrupted
		r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
	}
	if len(r.Setup.CPUs) > len(r.Threads) {
		leftOut("The result has figures for only %d of its %d CPUs.", len(r.Threads), len(r.Setup.CPUs))
	}
	// A window holds one deadline more or less, depending on where its ends fall.
	const tolerance = 1
	for i := range r.Threads {
		t := &r.Threads[i]
		if polled {
			if !t.gapsCover(r.Duration) && r.Ending == Complete {
				leftOut("The gaps on %s do not add up to the length of the run.", t.Name)
			}
			continue
		}
		if err := t.Rate.Validate(); err != nil {
			return fmt.Errorf("thread %d: %w", i, err)
		}
		if !t.Latency.Count.Known() {
			continue
		}
		counted := int64(t.Latency.Count)
		due, _ := grid.MulDiv(int64(r.Duration), t.Rate.N, int64(t.Rate.Per))
		// Dropped samples may lie outside the window, so they excuse too high a count.
		if counted-tolerance > due && t.Dropped == 0 {
			return fmt.Errorf("thread %d: %d deadlines do not fit in %v at its rate", i, counted, r.Duration)
		}
		if counted+tolerance < due && r.Ending == Complete {
			leftOut("The result accounts for only %d of the %d deadlines on %s.", counted, due, t.Name)
		}
	}
	return nil
}

// gapsCover reports whether a polling thread's gaps can add up to the length of the run.
func (t *Thread) gapsCover(length Nanos) bool {
	if !t.Latency.Count.Known() || !t.Latency.Mean.Known() || t.Dropped != 0 {
		return true
	}
	const minShare = 0.9 // the threads do not start and stop at quite the same time
	roundedUp := float64(t.Latency.Mean + 1)
	return roundedUp*float64(t.Latency.Count) >= minShare*float64(length)
}
