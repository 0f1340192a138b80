//go:build amd64 || arm64

package sample

// HasCounter says whether this build can read the CPU's own counter: the TSC on amd64, and CNTVCT on arm64.
const HasCounter = true

func readCounter() int64

// pollCounter is like pollClock, but reads the CPU's counter. Its times and limit are in ticks of that counter.
//
//go:noescape
func pollCounter(counts *shortGaps, limit, last, until int64) (before, now int64)
