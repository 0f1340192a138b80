// Package bucket numbers the buckets of a histogram, as HdrHistogram does.
package bucket

import "math/bits"

// A Layout of n is exact below 2^n, and has half that many buckets in each doubling above.
// Values are not negative.
type Layout int

// shift returns the log2 of the width of the bucket that holds v.
func (l Layout) shift(v int64) int { return max(bits.Len64(uint64(v))-int(l), 0) }

// Index returns the number of the bucket that holds v.
func (l Layout) Index(v int64) int { return l.shift(v)<<(l-1) + int(v>>l.shift(v)) }

// Low returns the least value in bucket i.
func (l Layout) Low(i int) int64 {
	shift := max(i>>(l-1)-1, 0)
	return int64(i-shift<<(l-1)) << shift
}

// High returns the largest value in bucket i.
func (l Layout) High(i int) int64 { return l.Low(i) + l.Width(l.Low(i)) - 1 }

// Width returns the width of the bucket that holds v.
func (l Layout) Width(v int64) int64 { return 1 << l.shift(v) }

// Floor returns the least value in the bucket that holds v.
func (l Layout) Floor(v int64) int64 { return v &^ (l.Width(v) - 1) }
