package watch

import (
	"math"

	"github.com/takt/takt/rt"
)

// otherClocks are the clocks that a timer can run on, besides the monotonic clock.
var otherClocks = [...]rt.Clock{rt.Boot, rt.Realtime, rt.TAI}

const (
	// minStep is the smallest change of a clock's offset that counts as a step, in ns. A smaller change may be a reading error.
	minStep = 1000
	// maxReadings bounds the attempts to read a clock without being interrupted.
	maxReadings = 4
	// maxTAIOffset, in ns, is above the offset between TAI and UTC, and below the offset of either from the monotonic clock.
	maxTAIOffset = 3600e9
)

// clocks tracks how far each of otherClocks is ahead of the monotonic clock, to convert timers' deadlines to monotonic time. An
// offset changes only when a clock is stepped or the machine is suspended.
type clocks struct {
	read      func(rt.Clock) rt.Time
	offsets   [len(otherClocks)]int64 // each clock minus the monotonic clock
	maxErrors [len(otherClocks)]int64 // the maximum error of each offset
	measured  bool                    // measure has been called
	steppedAt int64                   // when a step was last noticed, which is after it happened; 0 if none was
}

// measure updates the offsets. It returns the size of the largest clock step since the previous call, or 0 if there was none.
func (c *clocks) measure() (step int64) {
	for i, clock := range otherClocks {
		offset, bound := c.offsetOf(clock)
		if c.measured && distance(offset, c.offsets[i]) <= bound+c.maxErrors[i]+minStep {
			continue
		}
		if c.measured {
			c.steppedAt = int64(c.read(rt.Monotonic))
			step = max(step, distance(offset, c.offsets[i]))
		}
		c.offsets[i] = offset
		c.maxErrors[i] = bound
	}
	c.measured = true
	return step
}

// offsetOf returns clock's offset from the monotonic clock, and a bound on the error. It reads clock between two readings of the
// monotonic clock.
func (c *clocks) offsetOf(clock rt.Clock) (offset, bound int64) {
	bound = math.MaxInt64
	for i := 0; i < maxReadings && (bound > minStep || !c.measured); i++ {
		before, reading, after := int64(c.read(rt.Monotonic)), int64(c.read(clock)), int64(c.read(rt.Monotonic))
		half := (after - before) / 2
		if half < bound {
			offset = reading - before - half
			bound = half
		}
	}
	return offset, bound
}

// guessOffset guesses which clock showed reading at the monotonic time at, and returns that clock's offset from the monotonic clock.
func (c *clocks) guessOffset(reading, at int64) (offset int64) {
	for i, other := range c.offsets {
		// Among clocks with nearly equal offsets, always choose the same clock. Otherwise evenly spaced deadlines would seem to
		// jitter.
		differs := distance(other, offset) > 2*c.maxErrors[i]+minStep
		if differs && distance(reading-at, other) < distance(reading-at, offset) {
			offset = other
		}
	}
	return offset
}

// latestMonotonic converts deadline, which was set at the time at on an unknown clock, to the latest monotonic time that it can mean.
func (c *clocks) latestMonotonic(deadline, at int64) int64 {
	const boot, realtime = 0, 1
	offset := c.guessOffset(deadline, at)
	if distance(offset, c.offsets[realtime]) < maxTAIOffset && distance(offset, c.offsets[boot]) > maxTAIOffset {
		return deadline - min(offset, c.offsets[realtime])
	}
	return deadline
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
