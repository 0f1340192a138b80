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
	remaining    int64 // the number of values that popBucket has not yet removed
}

func newProgression(lo, hi, gaps int64) progression {
	return progression{lo: lo, hi: hi, gaps: gaps, remaining: gaps + 1}
}

func single(v int64) progression { return newProgression(v, v, 0) }

// popBucket removes the remaining values that lie in the highest bucket of layout that has any. It returns that bucket's index and
// the number of values removed.
func (r *progression) popBucket(layout bucket.Layout) (index int, n int64) {
	if r.gaps == 0 { // a single value, which is the case for nearly every cycle
		r.remaining = 0
		return layout.Index(min(r.hi, int64(bucket.Highest))), 1
	}
	popped := r.gaps + 1 - r.remaining
	value := r.hi
	if popped > 0 {
		below, rem := grid.MulDiv(popped, r.hi-r.lo, r.gaps)
		value -= below + min(rem, 1)
	}
	value = min(value, int64(bucket.Highest))
	n = r.remaining
	floor := layout.Floor(value)
	if floor > r.lo {
		gapsAboveFloor, _ := grid.MulDiv(r.hi-floor, r.gaps, r.hi-r.lo)
		n = gapsAboveFloor + 1 - popped
	}
	r.remaining -= n
	return layout.Index(value), n
}
