package engine

import "github.com/takt/takt/internal/sysnum"

// The guard's windows are powers of two, because it cannot divide. A rest of
// 1.05 ms in every 8.39 ms puts a whole one into any 10 ms.
const (
	restLength = 1 << 20
	restWindow = 8 * restLength
)

// A Guard keeps a real-time thread from holding its CPU for good. It goes by the
// CPU time that the kernel charged, since a very short sleep is no sleep at all.
type Guard struct {
	// ThreadsX16 says that the thread has only one part in so many of its CPU, in sixteenths. 0 is 16.
	ThreadsX16 int64

	scratch   sysnum.Timespec
	next      int64 // when to look again
	from, cpu int64 // the clock and the thread's CPU time at the last look
}

// Rest returns the time until which the calling thread must now sleep, or 0.
// Call it at least once a millisecond while busy.
//
//go:nosplit
//go:norace
func (g *Guard) Rest(now int64) int64 {
	if now < g.next {
		return 0
	}
	return g.judge(now, threadCPU(&g.scratch))
}

//go:nosplit
//go:norace
func (g *Guard) judge(now, cpu int64) (until int64) {
	if g.from != 0 && (cpu-g.cpu)*max(g.ThreadsX16, 16) > (now-g.from)*14 {
		until = now + restLength
	}
	g.from, g.cpu = max(now, until), cpu
	// Looks fall on one grid, so that the rests do not creep apart, and never so
	// close together that they would see only one cycle's work.
	g.next = (g.from + 6*restLength + restWindow - 1) &^ (restWindow - 1)
	return until
}
