package sweep

import (
	"context"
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

	// first returns the first of the steps that passes every round.
	first := func(steps []*Step, period time.Duration) (*Step, error) {
		for _, step := range steps {
			for round := 1; ; round++ {
				result, err := s.measure(ctx, step.config, ticker.Every(period), d)
				if err != nil {
					return nil, err
				} else if result.Verdict != jitter.Pass {
					break
				} else if round == rounds {
					return step, nil
				}
			}
		}
		return nil, nil
	}
	var shortest time.Duration
	for r.ShortestFlags = r.Flags; len(periods) > 0; {
		middle := len(periods) / 2
		step, err := first(strongest, periods[middle])
		if err != nil {
			return err
		} else if step == nil {
			periods = periods[middle+1:]
			continue
		}
		shortest, periods = periods[middle], periods[:middle]
		r.ShortestFlags = flags(step.config, ticker.Every(shortest))
	}
	if r.Verdict = jitter.Pass; r.ShortestFlags == "" {
		r.Verdict = jitter.Fail
	}
	if shortest == 0 {
		return nil
	}
	step, err := first(steps[:len(steps)-len(strongest)], shortest)
	if step != nil {
		r.ShortestFlags = flags(step.config, ticker.Every(shortest))
	}
	return err
}
