package jitter

import (
	"math"

	"github.com/takt/takt/internal/bucket"
)

const (
	mostIntervals = 48
	firstInterval = 125_000_000 // doubles into whole seconds
	// An interval's buckets are an HdrHistogram's of two significant digits, up to an hour.
	coarse        = bucket.Layout(8)
	coarseBuckets = 4608 // up to 2^42
)

// Intervals divide a run into at most 48 equal steps, with a histogram of latency
// for each. A stall counts in the step where it began.
type Intervals struct {
	Step Nanos `json:"step_ns"`
	// Each is a series of zigzag varints: the count of the next bucket or, if
	// negative, so many empty buckets. Read it with [Intervals.Histogram].
	Packed [][]byte `json:"packed"`
}

// Histogram returns the samples of step i. Each is at the top of its bucket, up to 0.8% too high.
func (v Intervals) Histogram(i int) (h Histogram, err error) {
	err = eachCount(v.Packed[i], coarseBuckets, func(index int, count int64) {
		h = append(h, BucketOf(Nanos(coarse.High(index)), count))
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// intervals gathers Intervals. Its step doubles whenever the run outgrows it. Each row
// follows when it is next used, so that no one cycle pays for them all.
type intervals struct {
	doublings int
	lo, hi    int // the rows in use, so that the pages of the others stay untouched
	rows      *[coarseBuckets]intervalRow
	excess    map[[2]int]int64 // of counts that outgrew 32 bits, which takes weeks
	// scale holds, for each row, one more than the doublings that it has followed. It is 0 for a row not yet used.
	scale [coarseBuckets]uint8

	pending     run // what is not yet in the rows
	pendingStep int
}

// An intervalRow holds one bucket's count in each step.
type intervalRow [mostIntervals]uint32

func newIntervals() intervals {
	return intervals{lo: coarseBuckets, rows: new([coarseBuckets]intervalRow), excess: map[[2]int]int64{}}
}

func (v *intervals) stepLength() int64 { return firstInterval << v.doublings }

func (v *intervals) count(bucket, i int) int64 {
	if n := v.rows[bucket][i]; n < math.MaxUint32 {
		return int64(n)
	}
	return math.MaxUint32 + v.excess[[2]int{bucket, i}]
}

func (v *intervals) set(bucket, i int, n int64) {
	v.rows[bucket][i] = uint32(min(n, math.MaxUint32))
	if n >= math.MaxUint32 {
		v.excess[[2]int{bucket, i}] = n - math.MaxUint32
	}
}

func (v *intervals) reach(at int64) {
	for at/mostIntervals >= v.stepLength() {
		v.doublings++
	}
}

// update brings a row to the current length of step.
func (v *intervals) update(bucket int) {
	was := int(v.scale[bucket])
	v.scale[bucket] = uint8(v.doublings + 1)
	switch behind := v.doublings + 1 - was; {
	case was == 0:
		// Reading a new page first would map the shared zero page. Replacing that
		// at the first write interrupts every CPU that runs this process.
		v.rows[bucket] = intervalRow{}
	case behind > 0:
		for i := 1; i < mostIntervals; i++ {
			v.set(bucket, i>>behind, v.count(bucket, i>>behind)+v.count(bucket, i))
			v.rows[bucket][i] = 0
		}
	}
}

// begin takes the latencies of the cycle at that time. Its buckets follow with step.
func (v *intervals) begin(at int64, r run) {
	v.reach(at)
	v.pending = r
	v.pendingStep = int(at / v.stepLength())
}

// step counts the next bucket of the pending run. It reports false if none is left.
func (v *intervals) step() bool {
	if v.pending.left == 0 {
		return false
	}
	bucket, n := v.pending.take(coarse)
	v.lo = min(v.lo, bucket)
	v.hi = max(v.hi, bucket+1)
	v.update(bucket)
	v.set(bucket, v.pendingStep, v.count(bucket, v.pendingStep)+n)
	return true
}

// result takes a length that is past every cycle's time.
func (v *intervals) result(length int64) Intervals {
	v.reach(length - 1)
	var used []int
	for bucket := v.lo; bucket < v.hi; bucket++ {
		if v.scale[bucket] != 0 {
			v.update(bucket)
			used = append(used, bucket)
		}
	}
	r := Intervals{Step: Nanos(v.stepLength())}
	for i := 0; int64(i)*v.stepLength() < length; i++ {
		packed, next := []byte{}, 0
		for _, bucket := range used {
			if n := v.count(bucket, i); n != 0 {
				packed = appendCount(packed, bucket-next, n)
				next = bucket + 1
			}
		}
		r.Packed = append(r.Packed, packed)
	}
	return r
}
