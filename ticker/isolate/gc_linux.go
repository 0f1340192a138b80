package isolate

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minGarbage is how many bytes a job may allocate between two collections, if its live heap is smaller.
const minGarbage = 32 << 20

// resetGC sets GOGC and the memory limit to Go's defaults.
func resetGC() {
	const defaultPercent = 100
	debug.SetGCPercent(defaultPercent)
	debug.SetMemoryLimit(math.MaxInt64)
}

// paceGCByMemoryLimit collects now, and from then on only when the job has allocated enough.
// Under any GOGC but "off" the runtime collects every two minutes, so a memory limit does the pacing.
func paceGCByMemoryLimit() {
	debug.SetGCPercent(-1)
	runtime.GC()
	updateMemoryLimit(struct{}{})
}

// updateMemoryLimit sets a memory limit that lets the live heap double, and runs again after each collection.
func updateMemoryLimit(struct{}) {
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
	nonHeap := samples[1].Value.Uint64()
	for _, heap := range samples[2:] {
		nonHeap -= heap.Value.Uint64()
	}
	debug.SetMemoryLimit(int64(nonHeap + live + max(live, minGarbage)))

	// The next collection finds sentinel unreachable. As sentinel holds a pointer, it shares its memory with no other object.
	sentinel := new(*byte)
	runtime.AddCleanup(sentinel, updateMemoryLimit, struct{}{})
}
