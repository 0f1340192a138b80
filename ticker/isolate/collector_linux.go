package isolate

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// leastGarbage is how many bytes a job may allocate between two collections, if its live heap is smaller.
const leastGarbage = 32 << 20

// collectAsUsual gives the collector Go's defaults.
func collectAsUsual() {
	const defaultPercent = 100
	debug.SetGCPercent(defaultPercent)
	debug.SetMemoryLimit(math.MaxInt64)
}

// collectOnlyGarbage collects now, and from then on only when the job has made garbage.
// Under any GOGC but "off" the runtime collects every two minutes, so a memory limit does the pacing.
func collectOnlyGarbage() {
	debug.SetGCPercent(-1)
	runtime.GC()
	moveLimit(struct{}{})
}

// moveLimit leaves room for the live heap to double, and does so again after each collection.
func moveLimit(struct{}) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	live := samples[0].Value.Uint64()
	besideHeap := samples[1].Value.Uint64()
	for _, heap := range samples[2:] {
		besideHeap -= heap.Value.Uint64()
	}
	debug.SetMemoryLimit(int64(besideHeap + live + max(live, leastGarbage)))

	// The next collection finds this unreachable. As it holds a pointer, it shares its memory with no other object.
	sentinel := new(*byte)
	runtime.AddCleanup(sentinel, moveLimit, struct{}{})
}
