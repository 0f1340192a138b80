// Package grid computes the deadlines of a periodic loop exactly. Its arithmetic uses 128-bit intermediate results, and saturates
// instead of overflowing.
package grid

import (
	"math"
	"math/bits"
)

// Never is the value at which the arithmetic saturates. No clock reaches it.
const Never = math.MaxInt64

// A Grid is a series of evenly spaced deadlines: N of them in every Per nanoseconds, with deadline 0 at the time Phase. N and Per
// must be positive.
type Grid struct{ N, Per, Phase int64 }

// At returns deadline k: ceil(k·Per/N) + Phase.
func (g Grid) At(k int64) int64 {
	if g.N == 1 && k >= 0 {
		// A period of whole nanoseconds needs no division.
		hi, lo := bits.Mul64(uint64(k), uint64(g.Per))
		if hi == 0 && lo < Never {
			return Add(int64(lo), g.Phase)
		}
	}
	q, rem := MulDiv(k, g.Per, g.N)
	if rem > 0 {
		q = Add(q, 1)
	}
	if q == Never {
		return Never
	}
	return Add(q, g.Phase)
}

// Last returns the index of the last deadline at or before t.
func (g Grid) Last(t int64) int64 {
	k, _ := MulDiv(Sub(t, g.Phase), g.N, g.Per)
	return k
}

// First returns the index of the first deadline at or after t.
func (g Grid) First(t int64) int64 { return Add(g.Last(Sub(t, 1)), 1) }

// MulDiv returns floor(a·b/c) and the remainder, for b ≥ 0 and c > 0. A quotient
// that does not fit saturates, with no remainder.
func MulDiv(a, b, c int64) (q, rem int64) {
	magnitude := uint64(a)
	saturated := int64(math.MaxInt64)
	if a < 0 {
		magnitude = -magnitude
		saturated = math.MinInt64
	}
	hi, lo := bits.Mul64(magnitude, uint64(b))
	if hi >= uint64(c) {
		return saturated, 0
	}
	uq, ur := bits.Div64(hi, lo, uint64(c))
	switch {
	case uq > math.MaxInt64:
		return saturated, 0
	case a >= 0:
		return int64(uq), int64(ur)
	case ur == 0:
		return -int64(uq), 0
	}
	return -int64(uq) - 1, c - int64(ur)
}

// GCD returns the greatest common divisor of a and b, which must not be negative.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Add returns a+b, saturating.
//
//go:nosplit
//go:norace
func Add(a, b int64) int64 {
	sum := a + b
	if (sum > a) == (b > 0) {
		return sum
	}
	if b > 0 {
		return math.MaxInt64
	}
	return math.MinInt64
}

// Sub returns a−b, saturating.
func Sub(a, b int64) int64 {
	diff := a - b
	if (diff < a) == (b > 0) {
		return diff
	}
	if b > 0 {
		return math.MinInt64
	}
	return math.MaxInt64
}
