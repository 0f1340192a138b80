package stats

import (
	"math"

	"github.com/takt/takt/internal/bucket"
)

const (
	maxIntervals  = 48
	firstInterval = 125_000_000 // ns; it doubles into whole seconds
)

// intervals keeps a coarse histogram of latency for each time step of the run. The step doubles whenever the run outgrows maxIntervals
// steps. Each row is rescaled only when it is next used, so that no single cycle pays for all rows.
type intervals struct {
	doublings int
	lo, hi    int // the rows in use, so that the pages of the others stay untouched
	rows      *[bucket.CoarseCount]intervalRow
	excess    map[[2]int]int64 // of counts that outgrew 32 bits, which takes weeks
	// scale holds, for each row, one more than the number of doublings applied to the row. It is 0 for a row not yet used.
	scale [bucket.CoarseCount]uint8

	pending     progression // what is not yet in the rows
	pendingStep int
}

// An intervalRow holds one bucket's count in each step.
type intervalRow [maxIntervals]uint32

func newIntervals() intervals {
	return intervals{lo: bucket.CoarseCount, rows: new([bucket.CoarseCount]intervalRow), excess: map[[2]int]int64{}}
}

func (v *intervals) stepLength() int64 { return firstInterval << v.doublings }

func (v *intervals) count(row, i int) int64 {
	n := v.rows[row][i]
	if n < math.MaxUint32 {
		return int64(n)
	}
	return math.MaxUint32 + v.excess[[2]int{row, i}]
}

func (v *intervals) set(row, i int, n int64) {
	v.rows[row][i] = uint32(min(n, math.MaxUint32))
	if n >= math.MaxUint32 {
		v.excess[[2]int{row, i}] = n - math.MaxUint32
	}
}

func (v *intervals) extendTo(at int64) {
	for at/maxIntervals >= v.stepLength() {
		v.doublings++
	}
}

// update brings a row to the current length of step.
func (v *intervals) update(row int) {
	was := int(v.scale[row])
	v.scale[row] = uint8(v.doublings + 1)
	behind := v.doublings + 1 - was
	switch {
	case was == 0:
		// Reading a new page first would map the shared zero page. Replacing that
		// at the first write interrupts every CPU that runs this process.
		v.rows[row] = intervalRow{}
	case behind > 0:
		for i := 1; i < maxIntervals; i++ {
			v.set(row, i>>behind, v.count(row, i>>behind)+v.count(row, i))
			v.rows[row][i] = 0
		}
	}
}

// begin takes r, the latencies of the cycle that fell due at the time at. Later calls of the method step count r into the buckets.
func (v *intervals) begin(at int64, r progression) {
	v.extendTo(at)
	v.pending = r
	v.pendingStep = int(at / v.stepLength())
}

// step counts the next bucket of the pending progression. It reports false if none is left.
func (v *intervals) step() bool {
	if v.pending.left == 0 {
		return false
	}
	row, n := v.pending.take(bucket.Coarse)
	v.lo = min(v.lo, row)
	v.hi = max(v.hi, row+1)
	v.update(row)
	v.set(row, v.pendingStep, v.count(row, v.pendingStep)+n)
	return true
}

// Intervals divides a run that lasted length into at most 48 equal steps, and packs the histogram of each.
func (c *Collector) Intervals(length int64) (stepLength int64, histograms [][]byte) {
	v := &c.intervals
	length = max(length, c.At+1)
	v.extendTo(length - 1)
	var used []int
	for row := v.lo; row < v.hi; row++ {
		if v.scale[row] != 0 {
			v.update(row)
			used = append(used, row)
		}
	}
	for i := 0; int64(i)*v.stepLength() < length; i++ {
		packed, next := []byte{}, 0
		for _, row := range used {
			n := v.count(row, i)
			if n != 0 {
				packed = bucket.AppendCount(packed, row-next, n)
				next = row + 1
			}
		}
		histograms = append(histograms, packed)
	}
	return v.stepLength(), histograms
}
