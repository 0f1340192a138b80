package stats

import (
	"math"

	"github.com/takt/takt/internal/bucket"
)

const (
	maxIntervals  = 48          // the maximum number of time steps
	firstInterval = 125_000_000 // the initial length of a step, in ns; doubling it gives whole seconds
)

// An intervalLog keeps a coarse histogram of latency for each time step of the run. It is a table with a row for each bucket and a
// column for each step. The step length doubles whenever the run outgrows maxIntervals steps. Each row is rescaled only when it is
// next used, so that no single cycle pays for all rows.
type intervalLog struct {
	doublings int // how many times the step length has doubled
	lo, hi    int // the range of rows in use, with hi exclusive; the pages of the other rows stay untouched
	rows      *[bucket.CoarseCount]intervalRow
	excess    map[[2]int]int64 // the amount by which a count exceeds MaxUint32, by row and step; reaching that takes weeks
	// scale holds, for each row, one more than the number of doublings applied to the row. It is 0 for a row not yet used.
	scale [bucket.CoarseCount]uint8

	pending     progression // the latencies that are not yet in rows
	pendingStep int         // the index of the step to which pending belongs
}

// An intervalRow holds one bucket's count in each step.
type intervalRow [maxIntervals]uint32

func newIntervalLog() intervalLog {
	return intervalLog{lo: bucket.CoarseCount, rows: new([bucket.CoarseCount]intervalRow), excess: map[[2]int]int64{}}
}

func (v *intervalLog) stepLength() int64 { return firstInterval << v.doublings }

func (v *intervalLog) count(row, i int) int64 {
	n := v.rows[row][i]
	if n < math.MaxUint32 {
		return int64(n)
	}
	return math.MaxUint32 + v.excess[[2]int{row, i}]
}

func (v *intervalLog) set(row, i int, n int64) {
	v.rows[row][i] = uint32(min(n, math.MaxUint32))
	if n >= math.MaxUint32 {
		v.excess[[2]int{row, i}] = n - math.MaxUint32
	}
}

func (v *intervalLog) extendTo(at int64) {
	for at/maxIntervals >= v.stepLength() {
		v.doublings++
	}
}

// rescale merges the counts of row so that they match the current step length.
func (v *intervalLog) rescale(row int) {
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

// begin sets r, the latencies of the cycle that fell due at the time at, as pending. Later calls of countBucket add r to the rows.
func (v *intervalLog) begin(at int64, r progression) {
	v.extendTo(at)
	v.pending = r
	v.pendingStep = int(at / v.stepLength())
}

// countBucket adds the pending values of one bucket to its row. It reports false if nothing was pending.
func (v *intervalLog) countBucket() bool {
	if v.pending.remaining == 0 {
		return false
	}
	row, n := v.pending.popBucket(bucket.Coarse)
	v.lo = min(v.lo, row)
	v.hi = max(v.hi, row+1)
	v.rescale(row)
	v.set(row, v.pendingStep, v.count(row, v.pendingStep)+n)
	return true
}

// Intervals divides a run that lasted length into at most 48 equal steps. It returns the length of a step, and each step's latency
// histogram, packed by [bucket.AppendCount]. These are unrelated to the series c.Interval.
func (c *Collector) Intervals(length int64) (stepLength int64, histograms [][]byte) {
	v := &c.intervalLog
	length = max(length, c.At+1)
	v.extendTo(length - 1)
	var used []int
	for row := v.lo; row < v.hi; row++ {
		if v.scale[row] != 0 {
			v.rescale(row)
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
