package watch

import (
	"math"

	"github.com/takt/takt/rt"
)

// otherClocks are those that a timer can run on, beside the monotonic one.
var otherClocks = [...]rt.Clock{rt.Boot, rt.Realtime, rt.TAI}

const (
	// minStep tells a clock that was stepped from one that was read imprecisely, in ns.
	minStep = 1000
	// maxReadings bounds the tries to read a clock without being interrupted.
	maxReadings = 4
	// sameFamily, in ns, is above the TAI-UTC offset, and below the offset of either clock from the monotonic clock.
	sameFamily = 3600e9
)

// clocks knows how far each of the kernel's clocks is ahead of the monotonic one. That changes only by a step, or a suspend.
type clocks struct {
	read      func(rt.Clock) rt.Time
	offsets   [len(otherClocks)]int64
	errors    [len(otherClocks)]int64 // the most by which each can be wrong
	measured  bool
	steppedAt int64 // when a step was last noticed, which is after it happened
}

// measure returns the size of the largest step since the last call, or 0 if there was none.
func (c *clocks) measure() (step int64) {
	for i, clock := range otherClocks {
		offset, bound := c.offsetOf(clock)
		if c.measured && distance(offset, c.offsets[i]) <= bound+c.errors[i]+minStep {
			continue
		}
		if c.measured {
			c.steppedAt = int64(c.read(rt.Monotonic))
			step = max(step, distance(offset, c.offsets[i]))
		}
		c.offsets[i] = offset
		c.errors[i] = bound
	}
	c.measured = true
	return step
}

// offsetOf reads a clock between two readings of the monotonic one.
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

// nearest guesses which clock showed reading at the monotonic time at, and returns that clock's offset from the monotonic clock.
func (c *clocks) nearest(reading, at int64) (offset int64) {
	for i, other := range c.offsets {
		// Two clocks that agree must always give the same answer, or a grid would seem to waver.
		differs := distance(other, offset) > 2*c.errors[i]+minStep
		if differs && distance(reading-at, other) < distance(reading-at, offset) {
			offset = other
		}
	}
	return offset
}

// latest converts deadline, which was set at the time at on an unknown clock, to the latest monotonic time that it can mean.
func (c *clocks) latest(deadline, at int64) int64 {
	const boot, realtime = 0, 1
	offset := c.nearest(deadline, at)
	if distance(offset, c.offsets[realtime]) < sameFamily && distance(offset, c.offsets[boot]) > sameFamily {
		return deadline - min(offset, c.offsets[realtime])
	}
	return deadline
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
