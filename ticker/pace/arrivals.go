package pace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

// never is the time of an arrival that does not come.
const never = time.Duration(grid.Never)

// arrivals computes the times of a Load's turns. Each comes when the integral of the rate
// has grown by one, or for Poisson arrivals by an exponentially distributed amount.
type arrivals struct {
	rate     ticker.Rate
	from, to float64    // arrivals per nanosecond
	ramp     float64    // nanoseconds
	random   *rand.Rand // nil for even arrivals
	integral float64    // at the latest arrival
}

func newArrivals(c LoadConfig) (arrivals, error) {
	switch {
	case c.Ramp < 0:
		return arrivals{}, fmt.Errorf("the ramp %v is negative; to ramp down, set From above Rate", c.Ramp)
	case c.Ramp == 0 && c.From.N != 0:
		return arrivals{}, errors.New("the load has a rate to ramp from, but no Ramp")
	}
	a := arrivals{rate: c.Rate, ramp: float64(c.Ramp)}
	if c.From.N != 0 {
		if c.From.Validate() != nil {
			return arrivals{}, fmt.Errorf("the ramp cannot start from %d every %v, which is negative or no rate", c.From.N, c.From.Per)
		}
		a.from = float64(c.From.N) / float64(c.From.Per)
	}
	if c.Rate.N != 0 || c.From.N == 0 {
		if err := c.Rate.Validate(); err != nil {
			return arrivals{}, err
		}
		a.to = float64(c.Rate.N) / float64(c.Rate.Per)
	}
	if c.Poisson {
		a.random = rand.New(rand.NewPCG(cmp.Or(c.Seed, rand.Uint64()), 0))
	}
	return a, nil
}

// next returns the time from the first arrival to the next one, or never.
func (a *arrivals) next() time.Duration {
	if a.random != nil {
		a.integral += a.random.ExpFloat64()
		return a.reach(a.integral)
	}
	a.integral++
	if a.ramp == 0 {
		return a.rate.Offset(int64(a.integral)) // exact
	}
	return a.reach(a.integral)
}

// reach returns when the integral of the rate reaches x.
func (a *arrivals) reach(x float64) time.Duration {
	inRamp := (a.from + a.to) / 2 * a.ramp
	var t float64
	if x < inRamp {
		// This root of from·t + slope·t²/2 = x holds for a slope of zero too.
		slope := (a.to - a.from) / a.ramp
		t = 2 * x / (a.from + math.Sqrt(max(a.from*a.from+2*slope*x, 0)))
	} else if a.to > 0 {
		t = a.ramp + (x-inRamp)/a.to
	} else {
		return never
	}
	if t >= float64(never) {
		return never
	}
	return time.Duration(math.Round(t))
}
