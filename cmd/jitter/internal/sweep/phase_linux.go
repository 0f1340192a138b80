package sweep

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/rt"
)

// ticksSampled is how many kernel ticks FindKernelTick observes. Even on a loaded machine, at least one of this many is noticed
// promptly. Observing them takes 0.2 s at most.
const ticksSampled = 20

// FindKernelTick returns the period and offset of the kernel's timer tick, or the zero value if it cannot find them. It busy-waits
// on CLOCK_MONOTONIC_COARSE, which advances at each tick and whose resolution is the tick's period. The offset must be measured,
// because not every kernel ticks on multiples of the period.
func FindKernelTick() KernelTick {
	var resolution, last, coarse unix.Timespec
	if unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution) != nil {
		return KernelTick{}
	}
	period := time.Duration(resolution.Nano())
	if period <= 0 || period > 10*time.Millisecond { // HZ is 100 or more
		return KernelTick{}
	}
	// A tick can be seen late but never early, so the reading that lags least behind the coarse clock is the best.
	var tick KernelTick
	var minLag time.Duration
	end := rt.Now().Add(ticksSampled * period)
	for now := rt.Now(); now < end; last = coarse {
		if unix.ClockGettime(unix.CLOCK_MONOTONIC_COARSE, &coarse) != nil {
			return KernelTick{}
		}
		now = rt.Now()
		moved := coarse != last && last.Nano() != 0
		lag := now.Sub(rt.Time(coarse.Nano()))
		if moved && (tick.Period == 0 || lag < minLag) {
			minLag = lag
			tick = KernelTick{Period: period, Offset: time.Duration(now) % period}
		}
	}
	return tick
}
