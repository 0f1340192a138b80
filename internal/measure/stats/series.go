package stats

import (
	"iter"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/measure/sample"
)

// A Series is a histogram of durations, with their exact count, range and sum.
type Series struct {
	Extent sample.Extent // the count, minimum and maximum of all values
	Sum    float64
	Recent sample.Extent // the same as Extent, for the values since the caller last cleared this field

	// counts is indexed by the buckets of bucket.Fine. The HDR library's histogram is not used, since reading it copies all of it.
	counts  []int64
	pending progression // the values that are not yet in counts
}

func newSeries() Series { return Series{counts: make([]int64, fineIndex(int64(bucket.Highest))+1)} }

func fineIndex(v int64) int { return bucket.Fine.Index(min(v, int64(bucket.Highest))) }

// begin adds the count, range and sum of r. Later calls of countBucket add r to the buckets.
func (s *Series) begin(r progression) {
	s.Extent.Add(r.gaps+1, r.lo, r.hi)
	s.Recent.Add(r.gaps+1, r.lo, r.hi)
	s.Sum += (float64(r.lo) + float64(r.hi)) / 2 * float64(r.gaps+1)
	s.pending = r
}

// countBucket adds the pending values of one bucket to counts. It reports false if nothing was pending.
func (s *Series) countBucket() bool {
	if s.pending.remaining == 0 {
		return false
	}
	index, n := s.pending.popBucket(bucket.Fine)
	s.counts[index] += n
	return true
}

// Buckets yields the lower bound and the count of each occupied bucket, in ascending order.
func (s *Series) Buckets() iter.Seq2[int64, int64] {
	return func(yield func(low, count int64) bool) {
		for i := fineIndex(s.Extent.Min); i <= fineIndex(s.Extent.Max); i++ {
			if s.counts[i] != 0 && !yield(bucket.Fine.Low(i), s.counts[i]) {
				return
			}
		}
	}
}
