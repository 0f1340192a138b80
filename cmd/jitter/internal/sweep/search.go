package sweep

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

// search finds the shortest period that meets the limits, by halving a list of round
// periods with the two strongest steps, then the cheapest step that meets them there.
func (s *Sweep) search(ctx context.Context, r *Report, steps []*Step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.config.Method == jitter.Relative })
	var periods []time.Duration
	for decade := time.Microsecond; decade < time.Second; decade *= 10 {
		periods = append(periods, 2*decade, 5*decade, 10*decade)
	}
	strongest := steps[max(len(steps)-2, 0):]
	d := s.slot(s.end, rounds*(len(strongest)*bits.Len(uint(len(periods)))+len(steps)-len(strongest)))
	periods = slices.DeleteFunc(periods, func(p time.Duration) bool {
		return p*leastCycles > d || (r.Flags != "" && p >= s.Config.Rate.Offset(1))
	})

	// first finds the first of the steps that passes every round, and makes it the shortest so far.
	first := func(steps []*Step, period time.Duration) (found bool, err error) {
		for _, step := range steps {
			trial := Step{Name: fmt.Sprint(step.Name, " at ", period), Flags: flags(step.config, ticker.Every(period)), Verdict: jitter.Pass, config: step.config}
			for trial.Verdict == jitter.Pass {
				if trial.Rounds == rounds {
					r.Shortest, r.ShortestFlags = &trial, trial.Flags
					return true, nil
				}
				result, err := s.measure(ctx, step.config, ticker.Every(period), d)
				if err != nil {
					return false, err
				}
				trial.add(result)
			}
		}
		return false, nil
	}
	var shortest time.Duration
	for r.ShortestFlags = r.Flags; len(periods) > 0; {
		middle := len(periods) / 2
		found, err := first(strongest, periods[middle])
		if err != nil {
			return err
		} else if !found {
			periods = periods[middle+1:]
			continue
		}
		shortest, periods = periods[middle], periods[:middle]
	}
	if r.Verdict = jitter.Pass; r.ShortestFlags == "" {
		r.Verdict = jitter.Fail
	}
	if shortest == 0 {
		return nil
	}
	_, err := first(steps[:len(steps)-len(strongest)], shortest)
	return err
}
