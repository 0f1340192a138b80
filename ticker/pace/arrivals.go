package pace

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

// never is the time of an arrival that does not come.
const never = time.Duration(grid.Never)

// arrivals computes the times of a Load's arrivals. The integral of the rate over time is the expected number of arrivals. The
// next arrival comes when that integral has grown by 1, or for Poisson arrivals by an exponentially distributed amount.
type arrivals struct {
	stages    []Stage       // the current stage, followed by the later stages
	start     time.Duration // when the current stage starts, measured from the start of the load
	startRate ticker.Rate   // the rate at the start of the current stage, if that stage is a ramp
	integral  float64       // the integral of the rate from start to the next arrival
	random    *rand.Rand    // nil for evenly spaced arrivals
}

func newArrivals(c LoadConfig) (arrivals, error) {
	stages, err := c.stages()
	a := arrivals{stages: slices.Clone(stages), startRate: c.From}
	if c.Poisson {
		a.random = rand.New(rand.NewPCG(cmp.Or(c.Seed, rand.Uint64()), 0))
	}
	return a, err
}

// next returns the time of the next arrival, measured from the start of the load. After the last arrival it returns never.
func (a *arrivals) next() time.Duration {
	for len(a.stages) > 0 && a.integral >= a.stageTotal() {
		a.integral -= a.stageTotal()
		a.start = time.Duration(grid.Add(int64(a.start), int64(a.stages[0].For)))
		a.startRate = a.stages[0].Rate
		a.stages = a.stages[1:]
	}
	if len(a.stages) == 0 {
		return never
	}
	at := time.Duration(grid.Add(int64(a.start), int64(a.timeOfIntegral(a.integral))))
	if a.random != nil {
		a.integral += a.random.ExpFloat64()
	} else {
		a.integral++
	}
	return at
}

// arrivalsIn returns the number of arrivals in d at the rate r.
func arrivalsIn(r ticker.Rate, d time.Duration) float64 {
	if r.N == 0 {
		return 0
	}
	return float64(r.N) * float64(d) / float64(r.Per)
}

// stageTotal returns the integral of the rate over the whole current stage, or +Inf if the stage never ends.
func (a *arrivals) stageTotal() float64 {
	s := a.stages[0]
	switch {
	case s.Ramp:
		return (arrivalsIn(a.startRate, s.For) + arrivalsIn(s.Rate, s.For)) / 2
	case s.For == 0 && len(a.stages) == 1 && s.Rate.N > 0:
		return math.Inf(1)
	}
	return arrivalsIn(s.Rate, s.For)
}

// timeOfIntegral returns how far into the current stage the integral of the rate reaches x.
func (a *arrivals) timeOfIntegral(x float64) time.Duration {
	s := a.stages[0]
	to := arrivalsIn(s.Rate, time.Nanosecond)
	var t float64
	switch {
	case x == 0:
	case s.Ramp:
		// This root of from·t + slope·t²/2 = x holds for a slope of zero too.
		from := arrivalsIn(a.startRate, time.Nanosecond)
		slope := (to - from) / float64(s.For)
		t = 2 * x / (from + math.Sqrt(max(from*from+2*slope*x, 0)))
	case x == math.Trunc(x):
		return s.Rate.Offset(int64(x)) // exact
	default:
		t = x / to
	}
	if t >= float64(never) {
		return never
	}
	return time.Duration(math.Round(t))
}
