// Package bucket numbers the buckets of a histogram and packs their counts, as HdrHistogram does.
package bucket

import (
	"math/bits"
	"time"
)

// Highest is the largest value that a histogram tells apart, in nanoseconds.
// Larger values are counted in the same bucket as Highest.
const Highest = int64(time.Hour)

// The two layouts that results use.
const (
	// Fine has three significant digits. It is the layout of a distribution over a whole run.
	Fine Layout = 11
	// Coarse has two significant digits. It is the layout of the histogram of each interval of a run.
	Coarse Layout = 8
	// CoarseCount is the number of Coarse buckets below 2^42 ns, the first power of two above Highest.
	CoarseCount = 4608
)

// A Layout maps values, which must not be negative, to buckets. Layout n gives each value below 2^n a bucket of its own. Above 2^n, it
// divides the range between each power of two and the next into 2^(n-1) buckets.
type Layout int

// shift returns the log2 of the width of the bucket that holds v.
func (l Layout) shift(v int64) int { return max(bits.Len64(uint64(v))-int(l), 0) }

// Index returns the number of the bucket that holds v.
func (l Layout) Index(v int64) int { return l.shift(v)<<(l-1) + int(v>>l.shift(v)) }

// Low returns the smallest value in bucket i.
func (l Layout) Low(i int) int64 {
	shift := max(i>>(l-1)-1, 0)
	return int64(i-shift<<(l-1)) << shift
}

// High returns the largest value in bucket i.
func (l Layout) High(i int) int64 { return l.Low(i) + l.Width(l.Low(i)) - 1 }

// Width returns the width of the bucket that holds v.
func (l Layout) Width(v int64) int64 { return 1 << l.shift(v) }

// Floor returns the smallest value in the bucket that holds v.
func (l Layout) Floor(v int64) int64 { return v &^ (l.Width(v) - 1) }

// FineFloor returns the smallest value in the Fine bucket that counts v, even if v is above Highest.
func FineFloor(v int64) int64 { return Fine.Floor(min(v, Highest)) }
