package result

import "github.com/takt/takt/internal/bucket"

// Intervals divide a run into at most 48 equal steps, with a histogram of latency
// for each. A stall counts in the step where it began.
type Intervals struct {
	Step Nanos `json:"step_ns"` // the length of one step
	// Packed holds each step's histogram as a series of zigzag varints: the count of the next bucket or, if negative, minus the
	// number of empty buckets to skip. Read it with [Intervals.Histogram].
	Packed [][]byte `json:"packed"`
}

// Histogram returns the latencies of step i. Each is rounded up to the top of its bucket, so it is up to 0.8% too high.
func (v Intervals) Histogram(i int) (h Histogram, err error) {
	err = bucket.EachCount(v.Packed[i], bucket.CoarseCount, func(index int, count int64) {
		h = append(h, bucketOf(Nanos(bucket.Coarse.High(index)), count))
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}
