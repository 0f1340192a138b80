package sweep

import (
	"math/big"
	"time"

	"github.com/takt/takt/ticker"
)

// A KernelTick says when the kernel's timer interrupt comes: at Offset after each
// multiple of Period on the monotonic clock. Period is 0 if that is not known.
type KernelTick struct{ Period, Offset time.Duration }

// minSpacing is the smallest spacing at which a phase in whole microseconds can avoid a tick. The spacing is the greatest
// common divisor of the period of the deadlines and the period of the ticks.
const minSpacing = 2 * time.Microsecond

// farthestPhase returns the phase that keeps the deadlines of rate as far as possible from the kernel's ticks.
// It reports false if the ticks are unknown, or if no phase is better than another.
//
// Deadlines and ticks differ by multiples of the greatest common divisor of their
// periods, plus the phase. So the best phase is half of that divisor after a tick.
func (k KernelTick) farthestPhase(rate ticker.Rate) (time.Duration, bool) {
	if k.Period <= 0 {
		return 0, false
	}
	// The period of the deadlines is rate.Per/rate.N, so the divisor is gcd(rate.Per, rate.N·k.Period)/rate.N.
	n := big.NewInt(rate.N)
	divisor := new(big.Int).Mul(n, big.NewInt(int64(k.Period)))
	divisor.GCD(nil, nil, divisor, big.NewInt(int64(rate.Per)))
	spacing := time.Duration(divisor.Int64() / rate.N)
	if spacing < minSpacing {
		return 0, false
	}
	return ((k.Offset + spacing/2) % spacing).Truncate(time.Microsecond), true
}
