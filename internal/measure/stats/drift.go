package stats

import (
	"slices"
	"sort"
)

// driftPoints bounds the number of offsets kept. Once the array has filled, a tenth of the run still has 819 offsets or more.
const (
	driftBits   = 14
	driftPoints = 1 << driftBits
)

// A drift keeps the offset (actual start minus ideal start) of every n-th cycle. That stride n starts at 1, and doubles whenever the
// array is full, so a run of any length fits.
type drift struct {
	points    *[driftPoints]driftPoint
	kept      int   // the number of points in use
	doublings int   // how many times the stride has doubled
	seen      int64 // the number of cycles so far
}

// A driftPoint is one cycle's offset. at is the cycle's deadline, counted from the start of the run.
type driftPoint struct{ at, offset int64 }

func newDrift() drift { return drift{points: new([driftPoints]driftPoint)} }

// point returns the i-th point in order of time. Its array index is i, rotated left by one bit for each doubling. So a doubling
// copies nothing: point 2i becomes point i, and the slots of the odd points become free.
func (d *drift) point(i int) *driftPoint {
	rotation := d.doublings % driftBits
	return &d.points[(i<<rotation|i>>(driftBits-rotation))%driftPoints]
}

func (d *drift) add(at, offset int64) {
	if d.kept == driftPoints {
		d.kept /= 2
		d.doublings++
	}
	if d.seen&(1<<d.doublings-1) == 0 {
		*d.point(d.kept) = driftPoint{at, offset}
		d.kept++
	}
	d.seen++
}

// Drift returns a function that gives the median offset between the times from and to, minus the median offset in the first tenth of the
// run. length is the duration of the run. The function reports false if either period has no cycle.
func (c *Collector) Drift(length int64) func(from, to int64) (int64, bool) {
	d := &c.drift
	var offsets []int64
	median := func(from, to int64) (int64, bool) {
		offsets = offsets[:0]
		i := sort.Search(d.kept, func(i int) bool { return d.point(i).at >= from })
		for ; i < d.kept && d.point(i).at < to; i++ {
			offsets = append(offsets, d.point(i).offset)
		}
		if len(offsets) == 0 {
			return 0, false
		}
		slices.Sort(offsets)
		return offsets[len(offsets)/2], true
	}
	base, hasBase := median(0, length/10)
	return func(from, to int64) (int64, bool) {
		offset, ok := median(from, to)
		return offset - base, ok && hasBase
	}
}
