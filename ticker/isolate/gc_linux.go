package isolate

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minGarbage is the minimum number of bytes that a job may allocate between two collections. A job with a larger live heap may
// allocate as much as that heap.
const minGarbage = 32 << 20

// resetGC sets GOGC and the memory limit to Go's defaults.
func resetGC() {
	const defaultPercent = 100
	debug.SetGCPercent(defaultPercent)
	debug.SetMemoryLimit(math.MaxInt64)
}

// paceGCByMemoryLimit collects garbage now, and from then on only when the job has allocated enough: see minGarbage. It turns GOGC
// off and uses a memory limit instead, because under any other GOGC the runtime also collects every two minutes.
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

	// The next collection finds sentinel unreachable, and so calls this function again. sentinel holds a pointer so that the
	// runtime does not combine it with other tiny objects, which could keep it alive.
	sentinel := new(*byte)
	runtime.AddCleanup(sentinel, updateMemoryLimit, struct{}{})
}
