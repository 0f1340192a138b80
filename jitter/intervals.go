package jitter

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

const (
	mostIntervals = 48
	firstInterval = 125_000_000 // doubles into whole seconds
	// An interval's buckets are an HdrHistogram's of two significant digits, up to an hour.
	coarseBits    = 8
	coarseBuckets = (42 - coarseBits + 2) << (coarseBits - 1)
)

// Intervals divide a run into at most 48 equal steps, with a histogram of latency
// for each. A stall counts in the step where it began.
type Intervals struct {
	Step Nanos `json:"step_ns"`
	// Each is a series of zigzag varints: the count of the next bucket or, if
	// negative, so many empty buckets. Read it with [Intervals.Histogram].
	Packed [][]byte `json:"packed"`
}

func coarseShift(v int64) int { return max(bits.Len64(uint64(v))-coarseBits, 0) }

func coarseIndex(v int64) int { return coarseShift(v)<<(coarseBits-1) + int(v>>coarseShift(v)) }

// coarseTop returns the largest value in bucket i.
func coarseTop(i int) int64 {
	shift := max(i>>(coarseBits-1)-1, 0)
	return int64(i-shift<<(coarseBits-1)+1)<<shift - 1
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
			h = append(h, BucketOf(Nanos(coarseTop(int(bucket))), n))
		}
	}
	return h, nil
}

// intervals gathers Intervals. Its step doubles whenever the run outgrows it. Only
// the pages of the buckets in use become resident, so it never writes a zero over a zero.
type intervals struct {
	step   int64
	counts *[mostIntervals][coarseBuckets]int64
}

func (v *intervals) reach(at int64) {
	for v.step = max(v.step, firstInterval); at/mostIntervals >= v.step; v.step *= 2 {
		for i := 1; i < mostIntervals; i++ {
			for bucket, n := range &v.counts[i] {
				if n != 0 {
					v.counts[i/2][bucket] += n
					v.counts[i][bucket] = 0
				}
			}
		}
	}
}

// add takes the latencies of one cycle, as [series.addRun] does.
func (v *intervals) add(at, lo, hi, gaps int64) {
	v.reach(at)
	counts := &v.counts[at/v.step]
	spread(lo, hi, gaps, func(value, n int64) { counts[coarseIndex(value)] += n })
}

func (v *intervals) result(length int64) Intervals {
	v.reach(length - 1)
	r := Intervals{Step: Nanos(v.step)}
	for i := range v.counts {
		packed, empty := []byte{}, int64(0)
		for _, n := range &v.counts[i] {
			if n == 0 {
				empty++
				continue
			}
			if empty > 0 {
				packed = binary.AppendVarint(packed, -empty)
			}
			packed, empty = binary.AppendVarint(packed, n), 0
		}
		if int64(i)*v.step < length || len(packed) > 0 {
			r.Packed = append(r.Packed, packed)
		}
	}
	return r
}
