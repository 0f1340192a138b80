package stats

import (
	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/grid"
)

// A progression is gaps+1 values, evenly spaced from lo to hi: the latencies of the
// deadlines that one stall covered. It is counted a bucket at a time, from the top,
// so the cost depends on how many buckets the values span, not on how many values there are.
type progression struct {
	lo, hi, gaps int64
	left         int64 // the values not yet taken
}

func newProgression(lo, hi, gaps int64) progression {
	return progression{lo: lo, hi: hi, gaps: gaps, left: gaps + 1}
}

func single(v int64) progression { return newProgression(v, v, 0) }

// take removes the values of the highest bucket that has any left, and returns its index and their number.
func (r *progression) take(layout bucket.Layout) (index int, n int64) {
	if r.gaps == 0 { // as for nearly every cycle
		r.left = 0
		return layout.Index(min(r.hi, int64(bucket.Highest))), 1
	}
	taken := r.gaps + 1 - r.left
	value := r.hi
	if taken > 0 {
		below, rem := grid.MulDiv(taken, r.hi-r.lo, r.gaps)
		value -= below + min(rem, 1)
	}
	value = min(value, int64(bucket.Highest))
	n = r.left
	floor := layout.Floor(value)
	if floor > r.lo {
		gapsAboveFloor, _ := grid.MulDiv(r.hi-floor, r.gaps, r.hi-r.lo)
		n = gapsAboveFloor + 1 - taken
	}
	r.left -= n
	return layout.Index(value), n
}
