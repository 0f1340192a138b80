package jitter

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/internal/testenv"
)

// A week at 50 µs is twelve billion cycles. This takes one in 20,000, spread evenly
// over the buckets from 1 µs to 5 ms, which fills far more of them than a machine does.
func TestAWeekTakesFlatMemoryAndASmallFile(t *testing.T) {
	const week, cycles = int64(7 * 24 * time.Hour), 600_000
	c, r, at := newCollector(16, false), rand.New(rand.NewPCG(8, 8)), int64(0)
	allocations := testing.AllocsPerRun(1, func() { // it runs twice
		for range cycles / 2 {
			late := int64(1000 * math.Pow(5000, r.Float64()))
			c.add(&engine.Sample{Due: at, Start: at + late, Late: late, Wake: late, Work: engine.None, Evidence: engine.Evidence{Waited: 9, Faults: 1}})
			at += week / cycles
		}
	})
	var thread Thread
	c.fill(&thread, week, true)
	total := int64(0)
	for i := range thread.Intervals.Packed {
		total += testenv.Must(thread.Intervals.Histogram(i)).Total()
	}
	if allocations > 5 || total != cycles {
		t.Errorf("%v allocations; the intervals hold %d cycles", allocations, total)
	}

	// Give the counts their real size, which falls with the square of the latency.
	weight := func(v int64) int64 { return 1 + 340_000*1000/max(v, 1000)*1000/max(v, 1000) }
	for bucket := range coarseBuckets {
		for i := range mostIntervals {
			c.intervals.set(bucket, i, c.intervals.count(bucket, i)*weight(coarse.High(bucket)))
		}
	}
	c.fill(&thread, week, true)
	for i := range thread.Latency.Histogram {
		thread.Latency.Histogram[i].Count *= weight(int64(thread.Latency.Histogram[i].Low))
	}
	thread.Wake = thread.Latency
	size := len(testenv.Must(json.MarshalIndent(Result{Threads: slices.Repeat([]Thread{thread}, 64)}, "", " ")))
	if t.Logf("64 CPUs take %.1f MB", float64(size)/1e6); size > 20e6 {
		t.Fail()
	}
}

func TestIntervalBucketsNeverFlatter(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	for range 100_000 {
		v := r.Int64N(int64(highest)+1) >> r.IntN(42)
		if i := coarse.Index(v); i >= coarseBuckets || coarse.High(i) < v || coarse.High(i) > v+v/128 {
			t.Fatalf("%d is in bucket %d, up to %d", v, i, coarse.High(i))
		}
	}
}

func TestIntervalCountsPass32Bits(t *testing.T) {
	v := newIntervals()
	for at := range int64(100) {
		v.begin(at*1e9, newRun(500, 500, 3e9-1))
		v.step()
	}
	got := v.result(100e9)
	for i := range got.Packed {
		if n := testenv.Must(got.Histogram(i)).Total(); n != 12e9 || got.Step != 4e9 {
			t.Errorf("step %d of %v has %d", i, got.Step, n)
		}
	}
}
