package sample

import "github.com/takt/takt/internal/grid"

// A stepper steps through a grid of deadlines using only addition. The sampling loop must not divide 64-bit numbers (see package
// nosplit).
type stepper struct {
	n       int64       // the grid's N: the denominator of each exactTime's fraction
	at      exactTime   // the current deadline, before rounding up
	strides []exactTime // strides[i] is the length of 2^i periods
}

// An exactTime is whole + part/n nanoseconds.
type exactTime struct{ whole, part int64 }

func newStepper(g grid.Grid) stepper {
	s := stepper{n: g.N}
	for k := int64(1); k > 0; k <<= 1 {
		whole, part := grid.MulDiv(k, g.Per, g.N)
		s.strides = append(s.strides, exactTime{whole, part})
	}
	return s
}

// seek moves to the first deadline of g at or after t.
func (s *stepper) seek(g grid.Grid, t int64) {
	whole, part := grid.MulDiv(g.First(t), g.Per, g.N)
	s.at = exactTime{grid.Add(whole, g.Phase), part}
}

//go:nosplit
//go:norace
func (m exactTime) ceil() int64 {
	if m.part > 0 && m.whole < grid.Never {
		return m.whole + 1
	}
	return m.whole
}

// plus returns the deadline that is 2^power periods after the current one.
//
//go:nosplit
//go:norace
func (s *stepper) plus(power int) exactTime {
	stride := s.strides[power]
	if s.at.part >= s.n-stride.part {
		return exactTime{grid.Add(s.at.whole, stride.whole+1), s.at.part - (s.n - stride.part)}
	}
	return exactTime{grid.Add(s.at.whole, stride.whole), s.at.part + stride.part}
}

// skipTo moves to the newest deadline at or before t, and returns the number of periods by which it moved.
//
//go:nosplit
//go:norace
func (s *stepper) skipTo(t int64) (skipped int64) {
	power := 0
	for power < len(s.strides) && s.plus(power).ceil() <= t {
		power++
	}
	for power--; power >= 0; power-- {
		next := s.plus(power)
		if next.ceil() <= t {
			s.at = next
			skipped += 1 << uint(power)
		}
	}
	return skipped
}
