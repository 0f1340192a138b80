package jitter

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/testing/testenv"
)

// A week at 50 µs is twelve billion cycles. This takes one in 20,000, spread evenly
// over the buckets from 1 µs to 5 ms, which fills far more of them than a machine does.
func TestAWeekTakesFlatMemoryAndASmallFile(t *testing.T) {
	const week, cycles = int64(7 * 24 * time.Hour), 600_000
	c, r, at := account.New(16, false), rand.New(rand.NewPCG(8, 8)), int64(0)
	allocations := testing.AllocsPerRun(1, func() { // it runs twice
		for range cycles / 2 {
			late := int64(1000 * math.Pow(5000, r.Float64()))
			evidence := sample.Evidence{Waited: 9, Faults: 1}
			c.Add(&sample.Sample{Due: at, Start: at + late, Late: late, Wake: late, Work: sample.None, Evidence: evidence})
			at += week / cycles
		}
	})
	var thread Thread
	c.Fill(&thread, week, true)
	total := int64(0)
	for i := range thread.Intervals.Packed {
		total += testenv.Must(thread.Intervals.Histogram(i)).Total()
	}
	if allocations > 5 || total != cycles {
		t.Errorf("%v allocations; the intervals hold %d cycles", allocations, total)
	}

	// Give the counts their real size, which falls with the square of the latency.
	weight := func(v int64) int64 { return 1 + 340_000*1000/max(v, 1000)*1000/max(v, 1000) }
	for i, packed := range thread.Intervals.Packed {
		var heavier []byte
		next := 0
		testenv.Check(t, bucket.EachCount(packed, bucket.CoarseCount, func(index int, n int64) {
			heavier = bucket.AppendCount(heavier, index-next, n*weight(bucket.Coarse.High(index)))
			next = index + 1
		}))
		thread.Intervals.Packed[i] = heavier
	}
	for i := range thread.Latency.Histogram {
		thread.Latency.Histogram[i].Count *= weight(int64(thread.Latency.Histogram[i].Low))
	}
	thread.Wake = thread.Latency
	size := len(testenv.Must(json.MarshalIndent(Result{Threads: slices.Repeat([]Thread{thread}, 64)}, "", " ")))
	t.Logf("64 CPUs take %.1f MB", float64(size)/1e6)
	if size > 20e6 {
		t.Fail()
	}
}
