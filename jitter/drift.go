package jitter

import (
	"slices"
	"sort"
)

// driftPoints bounds the offsets kept, of which a tenth of a run has 819 or more.
const driftPoints = 1 << 14

// A drift keeps start minus ideal start for every stride-th cycle. The stride
// doubles whenever it is full, so a run of any length fits.
type drift struct {
	points       []driftPoint
	stride, seen int64
}

type driftPoint struct{ at, offset int64 }

func newDrift() drift {
	d := drift{points: make([]driftPoint, driftPoints), stride: 1}
	clear(d.points) // faults its pages in
	d.points = d.points[:0]
	return d
}

func (d *drift) add(at, offset int64) {
	if len(d.points) == driftPoints {
		for i := range driftPoints / 2 {
			d.points[i] = d.points[2*i]
		}
		d.points, d.stride = d.points[:driftPoints/2], 2*d.stride
	}
	if d.seen&(d.stride-1) == 0 {
		d.points = append(d.points, driftPoint{at, offset})
	}
	d.seen++
}

// change returns the median offset from one time up to another, less the median
// in the first tenth of a run of the given length.
func (d *drift) change(length int64) func(from, to int64) Nanos {
	var offsets []int64
	median := func(from, to int64) Nanos {
		offsets = offsets[:0]
		i := sort.Search(len(d.points), func(i int) bool { return d.points[i].at >= from })
		for ; i < len(d.points) && d.points[i].at < to; i++ {
			offsets = append(offsets, d.points[i].offset)
		}
		if len(offsets) == 0 {
			return Unknown
		}
		slices.Sort(offsets)
		return Nanos(offsets[len(offsets)/2])
	}
	base := median(0, length/10)
	return func(from, to int64) Nanos {
		if m := median(from, to); m != Unknown && base != Unknown {
			return m - base
		}
		return Unknown
	}
}
