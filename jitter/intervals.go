package jitter

import (
	"encoding/binary"
	"errors"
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
	bucket, total := int64(0), int64(0)
	for rest := v.Packed[i]; len(rest) > 0; bucket++ {
		n, size := binary.Varint(rest)
		if total += max(n, 0); size <= 0 || n < -coarseBuckets || bucket >= coarseBuckets || total < 0 {
			return nil, errors.New("an interval's histogram is damaged")
		}
		if rest = rest[size:]; n < 0 {
			bucket -= n + 1
		} else if n > 0 {
			h = append(h, BucketOf(Nanos(coarse.High(int(bucket))), n))
		}
	}
	return h, nil
}

// intervals gathers Intervals. Its step doubles whenever the run outgrows it.
type intervals struct {
	step   int64
	lo, hi int // the buckets in use, so that the pages of the others stay untouched
	counts *[coarseBuckets][mostIntervals]uint32
	excess map[[2]int]int64 // of counts that outgrew 32 bits, which takes weeks
}

func newIntervals() intervals {
	return intervals{step: firstInterval, lo: coarseBuckets, counts: new([coarseBuckets][mostIntervals]uint32), excess: map[[2]int]int64{}}
}

func (v *intervals) count(bucket, i int) int64 {
	if n := v.counts[bucket][i]; n < math.MaxUint32 {
		return int64(n)
	}
	return math.MaxUint32 + v.excess[[2]int{bucket, i}]
}

func (v *intervals) set(bucket, i int, n int64) {
	if v.counts[bucket][i] = uint32(min(n, math.MaxUint32)); n >= math.MaxUint32 {
		v.excess[[2]int{bucket, i}] = n - math.MaxUint32
	}
}

func (v *intervals) reach(at int64) {
	for ; at/mostIntervals >= v.step; v.step *= 2 {
		for bucket := v.lo; bucket < v.hi; bucket++ {
			for i := range mostIntervals / 2 {
				v.set(bucket, i, v.count(bucket, 2*i)+v.count(bucket, 2*i+1))
			}
			clear(v.counts[bucket][mostIntervals/2:])
		}
	}
}

// add takes the latencies of one cycle, as [series.addRun] does.
func (v *intervals) add(at, lo, hi, gaps int64) {
	v.reach(at)
	i := int(at / v.step)
	spread(lo, hi, gaps, func(value, n int64) {
		bucket := coarse.Index(value)
		v.lo, v.hi = min(v.lo, bucket), max(v.hi, bucket+1)
		v.set(bucket, i, v.count(bucket, i)+n)
	})
}

// result takes a length that is past every cycle's time.
func (v *intervals) result(length int64) Intervals {
	v.reach(length - 1)
	r := Intervals{Step: Nanos(v.step)}
	for i := 0; int64(i)*v.step < length; i++ {
		packed, next := []byte{}, 0
		for bucket := v.lo; bucket < v.hi; bucket++ {
			if n := v.count(bucket, i); n != 0 {
				packed, next = appendCount(packed, bucket-next, n), bucket+1
			}
		}
		r.Packed = append(r.Packed, packed)
	}
	return r
}
