package stats

import (
	"iter"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/measure/sample"
)

// A Series gathers the durations of one distribution.
type Series struct {
	Extent sample.Extent
	Sum    float64
	Recent sample.Extent // since its reader last cleared it

	counts  []int64     // by bucket.Fine. The HDR library's histogram can be read only by copying all of it.
	pending progression // what is not yet in counts
}

func newSeries() Series { return Series{counts: make([]int64, fineIndex(int64(bucket.Highest))+1)} }

func fineIndex(v int64) int { return bucket.Fine.Index(min(v, int64(bucket.Highest))) }

// begin adds the count, range and sum of r. Later calls of step count r into the buckets.
func (s *Series) begin(r progression) {
	s.Extent.Add(r.gaps+1, r.lo, r.hi)
	s.Recent.Add(r.gaps+1, r.lo, r.hi)
	s.Sum += (float64(r.lo) + float64(r.hi)) / 2 * float64(r.gaps+1)
	s.pending = r
}

// step counts the next bucket of the pending progression. It reports false if none is left.
func (s *Series) step() bool {
	if s.pending.left == 0 {
		return false
	}
	index, n := s.pending.take(bucket.Fine)
	s.counts[index] += n
	return true
}

// Buckets yields the least value and the count of each occupied bucket, in rising order.
func (s *Series) Buckets() iter.Seq2[int64, int64] {
	return func(yield func(low, count int64) bool) {
		for i := fineIndex(s.Extent.Min); i <= fineIndex(s.Extent.Max); i++ {
			if s.counts[i] != 0 && !yield(bucket.Fine.Low(i), s.counts[i]) {
				return
			}
		}
	}
}
