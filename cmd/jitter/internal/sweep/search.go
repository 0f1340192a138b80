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

// searchSteps is the number of steps that the search tries at each period. They are the last, most heavily tuned steps, and two of
// them cover both sleeping and spinning.
const searchSteps = 2

// search finds the shortest period that meets the limits, by a binary search of candidatePeriods with the most heavily tuned
// steps. Then it finds the cheapest step that meets the limits at that period. It records the outcome in r.
func (s *Sweep) search(ctx context.Context, r *Report, steps []*Step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.config.Method == jitter.Relative })
	split := max(len(steps)-searchSteps, 0)
	cheaper := steps[:split]
	mostTuned := steps[split:]

	// maxRuns returns how many runs it takes, in the worst case, to search periods, and then to try the cheaper steps.
	maxRuns := func(periods []time.Duration) int {
		return rounds * (len(mostTuned)*bits.Len(uint(len(periods))) + len(cheaper))
	}
	periods := slices.DeleteFunc(candidatePeriods(), func(p time.Duration) bool {
		return r.Flags != "" && p >= s.Config.Rate.Offset(1) // the user's period met the limits, so only shorter ones matter
	})
	roundLength := s.roundLength(ticker.Every(time.Microsecond), s.end, max(maxRuns(periods), 1))
	periods = slices.DeleteFunc(periods, func(p time.Duration) bool { return p*minCycles > roundLength })
	r.ShortestFlags = r.Flags

	var shortest time.Duration
	for len(periods) > 0 {
		middle := len(periods) / 2
		passed, err := s.tryPeriod(ctx, r, mostTuned, periods[middle], maxRuns(periods))
		if err != nil {
			return err
		}
		if passed {
			shortest = periods[middle]
			periods = periods[:middle]
		} else {
			periods = periods[middle+1:]
		}
	}
	r.Verdict = jitter.Pass
	if r.ShortestFlags == "" {
		r.Verdict = jitter.Fail
	}
	if shortest == 0 {
		return nil
	}
	_, err := s.tryPeriod(ctx, r, cheaper, shortest, maxRuns(nil))
	return err
}

// candidatePeriods returns 2µs, 5µs, 10µs and so on, up to a second.
func candidatePeriods() (periods []time.Duration) {
	for decade := time.Microsecond; decade < time.Second; decade *= 10 {
		periods = append(periods, 2*decade, 5*decade, 10*decade)
	}
	return periods
}

// tryPeriod measures steps in order at period, until one passes every round. It records that step in r.Shortest, and reports
// whether there was one. runsLeft is how many runs the search may still make, including those of this call.
func (s *Sweep) tryPeriod(ctx context.Context, r *Report, steps []*Step, period time.Duration, runsLeft int) (passed bool, err error) {
	rate := ticker.Every(period)
	for _, step := range steps {
		trial := Step{
			Name:    fmt.Sprint(step.Name, " at ", period),
			Period:  rate.String(),
			Flags:   flags(s.configAt(step.config, rate)),
			Verdict: jitter.Pass,
			config:  step.config,
			rate:    rate,
		}
		for range rounds { // even after a failure, to learn whether the rounds agree
			result, err := s.measure(ctx, step.config, rate, s.roundLength(rate, s.end, runsLeft))
			if err != nil {
				return false, err
			}
			runsLeft--
			trial.addRound(result)
		}
		r.Trials = append(r.Trials, trial)
		if trial.Verdict == jitter.Pass {
			r.Shortest = &trial
			r.ShortestFlags = trial.Flags
			return true, nil
		}
	}
	return false, nil
}
