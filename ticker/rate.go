package ticker

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/units"
)

// A Rate is exactly N events in each duration Per. So 44,100 a second is not rounded, although its period is not a
// whole number of nanoseconds.
type Rate struct {
	N   int64         `json:"n"`
	Per time.Duration `json:"per_ns"`
}

// Every returns the rate of one event every d.
func Every(d time.Duration) Rate { return Rate{1, d} }

// PerSecond returns the rate of n events a second.
func PerSecond(n int64) Rate { return Rate{n, time.Second} }

// Hertz returns the rate of f events a second, as a simple fraction that rounds to f: 29.97 is 2997 in 100 s, and 1.0/3 is one in
// 3 s. If f is 2^63 or more, as +Inf and the Inf of x/time/rate are, Hertz returns the highest Rate, which is pace.Unlimited. If f
// is not above zero, the returned rate is not valid.
func Hertz(f float64) Rate {
	switch {
	case f >= math.MaxInt64:
		return Rate{math.MaxInt64, time.Nanosecond}
	case f > 0:
		n, ns := units.Frequency(f)
		return Rate{n, time.Duration(ns)}
	case f < 0:
		opposite := Hertz(-f)
		return Rate{-opposite.N, opposite.Per}
	}
	return PerSecond(0)
}

// hertz maps each unit of frequency that ParseRate accepts to its value in Hz.
var hertz = map[string]int64{"Hz": 1, "hz": 1, "kHz": 1e3, "khz": 1e3, "KHz": 1e3, "MHz": 1e6}

// ParseRate reads a period ("50us", "50µs"), a frequency ("44.1kHz") or a count
// per time ("30/s", "30000/1001s"). A bare number is an error.
func ParseRate(s string) (Rate, error) {
	count, rest := units.Cut(s)
	per, isCount := strings.CutPrefix(rest, "/")
	switch {
	case count == nil:
		return Rate{}, fmt.Errorf("%.40q is not a positive period or rate; write it like 50us, 20kHz or 30/s", s)
	case rest == "" && count.Sign() > 0:
		return Rate{}, fmt.Errorf("%q has no unit; write it like %[2]sus, %[2]sms, %[2]sHz or %[2]s/s", s, strings.TrimSpace(s))
	case hertz[rest] > 0:
		count = count.Mul(count, big.NewRat(hertz[rest], 1))
		per = "s"
	case !isCount:
		count = big.NewRat(1, 1)
		per = s
	}
	n, ns, err := units.Per(count, strings.TrimSpace(per))
	if err != nil {
		return Rate{}, fmt.Errorf("%q is not a period or a rate (50us, 20kHz, 30/s): %w", s, err)
	}
	return Rate{n, time.Duration(ns)}, nil
}

// Validate returns an error if the rate is zero or negative.
func (r Rate) Validate() error {
	if r.N <= 0 || r.Per <= 0 {
		return fmt.Errorf("the rate must be above zero, not %d every %v", r.N, r.Per)
	}
	return nil
}

// Offset returns the time from event 0 to event k: ceil(k·Per/N). It saturates
// instead of overflowing, and returns the largest Duration for an invalid rate.
func (r Rate) Offset(k int64) time.Duration {
	if r.N <= 0 || r.Per <= 0 {
		return grid.Never
	}
	return time.Duration(r.grid(0).At(k))
}

// String returns the rate in a form that [ParseRate] reads.
func (r Rate) String() string {
	switch {
	case r.N == 1:
		return units.Exact(r.Per)
	case r.Per == time.Second:
		return fmt.Sprintf("%d/s", r.N)
	}
	return fmt.Sprintf("%d/%s", r.N, units.Exact(r.Per))
}

// grid returns the deadlines of rate r, with deadline 0 at the time phase.
func (r Rate) grid(phase int64) grid.Grid { return grid.Grid{N: r.N, Per: int64(r.Per), Phase: phase} }
