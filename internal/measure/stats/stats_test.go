package stats

import (
	"maps"
	"testing"

	"pgregory.net/rapid"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/testing/testenv"
)

func TestStallIsCountedAsEachOfItsDeadlines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lo := rapid.Int64Range(0, 1e5).Draw(t, "lo")
		period := rapid.Int64Range(1, 1<<32).Draw(t, "period")
		missed := rapid.Int64Range(0, 5000).Draw(t, "missed")
		got, want := map[int]int64{}, map[int]int64{}
		for r := newProgression(lo, lo+missed*period, missed); r.remaining > 0; {
			index, n := r.popBucket(bucket.Fine)
			got[index] += n
		}
		for i := range missed + 1 {
			want[fineIndex(lo+i*period)]++
		}
		if !maps.Equal(got, want) {
			t.Fatal("the buckets differ")
		}
	})
}

func TestIntervalBucketsNeverFlatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Int64Range(0, int64(bucket.Highest)).Draw(t, "v")
		i := bucket.Coarse.Index(v)
		top := bucket.Coarse.High(i)
		if i >= bucket.CoarseCount || top < v || top > v+v/128 {
			t.Fatalf("it is in bucket %d, up to %d", i, top)
		}
	})
}

func TestIntervalCountsPass32Bits(t *testing.T) {
	c := New(false)
	for at := range int64(100) {
		c.intervalLog.begin(at*1e9, newProgression(500, 500, 3e9-1))
		c.Settle()
	}
	step, histograms := c.Intervals(100e9)
	for i, packed := range histograms {
		var total int64
		testenv.Check(t, bucket.EachCount(packed, bucket.CoarseCount, func(_ int, n int64) { total += n }))
		if total != 12e9 || step != 4e9 {
			t.Errorf("step %d of %d ns has %d", i, step, total)
		}
	}
}
