package wait

import "github.com/takt/takt/internal/sysnum"

// A rest is a sleep that a [Guard] forces on a thread. A thread that is always busy gets one rest in every restWindow, so any 10 ms
// contains a whole rest. RestLength and restWindow are powers of two, because code in syscall state (see package nosplit) cannot
// divide. All three durations are in nanoseconds.
const (
	// RestLength is how long a thread that has held its CPU too long is made to sleep.
	RestLength  = 1 << 20        // 1.05 ms
	restWindow  = 8 * RestLength // 8.39 ms
	minCheckGap = 6 * RestLength // the shortest time between two checks; a shorter one might hold only one cycle's work

	oneThread  = 16 // the ThreadsX16 of a thread that has its CPU to itself
	maxBusyX16 = 14 // a thread rests once it has used over 14/16 of its share of the CPU
)

// A Guard keeps a real-time thread from holding its CPU for ever, by forcing it to sleep. The Guard measures
// the CPU time that the kernel charged to the thread, since a very short sleep does not give up the CPU.
type Guard struct {
	// ThreadsX16 is the number of real-time threads on this CPU, times 16. The thread's
	// share of the CPU is 16/ThreadsX16. Zero means one thread.
	ThreadsX16 int64

	scratch   sysnum.Timespec // the buffer for reading the CPU time
	nextCheck int64           // when to read the thread's CPU time again
	lastTime  int64           // the time of the last check, or the end of the rest that it forced; 0 before the first check
	lastCPU   int64           // the thread's CPU time at the last check, in ns
}

// Rest returns the time until which the calling thread must now sleep, or 0 if the thread needs no rest.
// now is the current time. Call Rest at least once a millisecond while the thread is busy.
//
//go:nosplit
//go:norace
func (g *Guard) Rest(now int64) int64 {
	if now < g.nextCheck {
		return 0
	}
	return g.check(now, threadCPU(&g.scratch))
}

// check returns the end of the rest that the thread must take, or 0. cpu is the thread's CPU time at now.
//
//go:nosplit
//go:norace
func (g *Guard) check(now, cpu int64) (until int64) {
	if g.lastTime != 0 && (cpu-g.lastCPU)*max(g.ThreadsX16, oneThread) > (now-g.lastTime)*maxBusyX16 {
		until = now + RestLength
	}
	g.lastTime = max(now, until)
	g.lastCPU = cpu
	// Checks fall on multiples of restWindow, so that the rests do not drift apart.
	g.nextCheck = (g.lastTime + minCheckGap + restWindow - 1) &^ (restWindow - 1)
	return until
}
