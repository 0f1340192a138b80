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

// strongSteps is how many of the last steps are tried at each period.
// Two covers both sleeping and spinning.
const strongSteps = 2

// search finds the shortest period that meets the limits, by a binary search of round periods
// with the strongest steps. Then it finds the cheapest step that meets the limits there.
func (s *Sweep) search(ctx context.Context, r *Report, steps []*Step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.config.Method == jitter.Relative })
	split := max(len(steps)-strongSteps, 0)
	cheaper := steps[:split]
	strongest := steps[split:]

	periods := roundPeriods()
	halvings := bits.Len(uint(len(periods)))
	runTime := s.timePerRun(s.end, rounds*(len(strongest)*halvings+len(cheaper)))
	r.ShortestFlags = r.Flags
	if runTime < shortestRun {
		return errOutOfTime
	}
	periods = slices.DeleteFunc(periods, func(p time.Duration) bool {
		tooFewCycles := p*leastCycles > runTime
		noBetter := r.Flags != "" && p >= s.Config.Rate.Offset(1) // than the period given, which passed
		return tooFewCycles || noBetter
	})

	var shortest time.Duration
	for len(periods) > 0 {
		middle := len(periods) / 2
		passed, err := s.tryPeriod(ctx, r, strongest, periods[middle], runTime)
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
	_, err := s.tryPeriod(ctx, r, cheaper, shortest, runTime)
	return err
}

// roundPeriods returns 2µs, 5µs, 10µs and so on, up to a second.
func roundPeriods() (periods []time.Duration) {
	for decade := time.Microsecond; decade < time.Second; decade *= 10 {
		periods = append(periods, 2*decade, 5*decade, 10*decade)
	}
	return periods
}

// tryPeriod looks for the first of the steps that passes every round at period, and records it in r as the shortest.
func (s *Sweep) tryPeriod(ctx context.Context, r *Report, steps []*Step, period, runTime time.Duration) (passed bool, err error) {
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
			result, err := s.measure(ctx, step.config, rate, runTime)
			if err != nil {
				return false, err
			}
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
