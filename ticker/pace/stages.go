package pace

import (
	"errors"
	"fmt"
	"time"

	"github.com/takt/takt/ticker"
)

// A Stage is a part of a [Load] in which the rate is constant, or changes linearly.
type Stage struct {
	// Rate is the rate of arrivals, or the rate at the end of a ramp. It can be zero.
	Rate ticker.Rate
	// For is how long the stage lasts. It can be 0 in two cases. A last stage with a For of 0 never ends. A stage with a For of 0
	// just before a ramp only sets the ramp's starting rate.
	For time.Duration
	// Ramp makes the rate change linearly from the previous stage's Rate to this stage's Rate. In the
	// first stage, a ramp starts from [LoadConfig.From].
	Ramp bool
}

// stages validates c, and returns either c.Stages or the stages that c.Rate and c.Ramp describe.
func (c LoadConfig) stages() ([]Stage, error) {
	if err := checkLoadRate(c.From); err != nil {
		return nil, fmt.Errorf("the ramp cannot start from %w", err)
	}
	stages := c.Stages
	switch {
	case len(stages) > 0 && (c.Rate != ticker.Rate{} || c.Ramp != 0):
		return nil, errors.New("the load has Stages, so it cannot have a Rate or a Ramp of its own")
	case len(stages) > 0:
	case c.Ramp < 0:
		return nil, fmt.Errorf("the ramp %v is negative; to ramp down, set From above Rate", c.Ramp)
	case (c.Rate.N != 0 || c.From.N == 0) && c.Rate.Validate() != nil:
		return nil, c.Rate.Validate()
	case c.Ramp > 0:
		stages = []Stage{{Rate: c.Rate, For: c.Ramp, Ramp: true}, {Rate: c.Rate}}
	default:
		stages = []Stage{{Rate: c.Rate}}
	}
	if c.From.N != 0 && !stages[0].Ramp {
		return nil, errors.New("the load has a rate to ramp from, but no Ramp")
	}
	anyRate := c.From.N != 0
	for i, s := range stages {
		if err := s.check(stages[i+1:]); err != nil {
			return nil, fmt.Errorf("stage %d of %d %w", i+1, len(stages), err)
		}
		anyRate = anyRate || s.Rate.N != 0
	}
	if !anyRate {
		return nil, errors.New("the rate of some stage must be above zero")
	}
	return stages, nil
}

// check returns an error if s is invalid. later holds the stages after s. The error's text is written to follow "stage 1 of 2".
func (s Stage) check(later []Stage) error {
	if err := checkLoadRate(s.Rate); err != nil {
		return fmt.Errorf("has %w", err)
	}
	switch {
	case s.For < 0:
		return fmt.Errorf("lasts for %v, which is negative", s.For)
	case s.For == 0 && (s.Ramp || (len(later) > 0 && !later[0].Ramp)):
		return errors.New("has no length: set its For")
	}
	return nil
}

// checkLoadRate returns an error unless r is valid or zero.
func checkLoadRate(r ticker.Rate) error {
	if r.N != 0 && r.Validate() != nil {
		return fmt.Errorf("%d every %v, which is negative or no rate", r.N, r.Per)
	}
	return nil
}
