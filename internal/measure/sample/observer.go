package sample

import (
	"sync/atomic"

	"github.com/takt/takt/internal/sched"
)

// An Observer reads the thread's run-queue wait time after each cycle that is unusually late. It also reads that time after some ordinary
// cycles, so that little of the wait found after a late cycle can belong to earlier cycles.
const (
	readAfterLateness = 10_000  // ns of lateness that ordinary cycles must add up to before a reading
	minReadInterval   = 175_000 // ns that must pass between such readings, to bound their cost
	countEvery        = 32      // cycles between counts of page faults, which are rare
)

// Evidence is what the kernel's statistics showed of a thread after one cycle.
type Evidence struct {
	Waited        Coarse // runnable, without a CPU: at least this long
	Held          Coarse // awake, but held back by Go's runtime
	Faults, Major uint16 // page faults, and how many of them read the disk
	Blocked       bool   // it gave up the CPU more often than it slept
}

// A Coarse is a duration in units of 256 ns, rounded down, to keep samples small.
type Coarse uint32

// Coarsen converts nanoseconds to a Coarse. It saturates at 0 and at 18 minutes.
//
//go:nosplit
//go:norace
func Coarsen(ns int64) Coarse { return Coarse(min(max(ns, 0)>>8, 1<<32-1)) }

// Nanos returns c in nanoseconds.
func (c Coarse) Nanos() int64 { return int64(c) << 8 }

// An Observer gathers Evidence on the thread that it was opened on.
type Observer struct {
	queue        sched.RunQueue
	skipQueue    uint32
	usage        rusage
	meanLateness int64 // a moving average of the cycles' lateness

	waited   int64 // the run-queue time at the last reading
	waitedAt int64 // when that was
	lateness int64 // summed over the cycles since then

	last, now      usageCounts
	rested         bool  // the thread had a forced sleep (see wait.Guard) since the last count
	cycles, sleeps int64 // since the last count
}

type usageCounts struct{ faults, major, voluntarySwitches int64 }

// OpenObserver returns an Observer of the calling thread.
func OpenObserver() *Observer {
	o := new(Observer)
	o.queue.Open()
	o.Reset()
	return o
}

// SkipRunQueue stops the reading of the run-queue time, for a run whose trace gives more detail. Any goroutine may call it.
func (o *Observer) SkipRunQueue() { atomic.StoreUint32(&o.skipQueue, 1) }

// Close closes the descriptor from which the run-queue time is read.
func (o *Observer) Close() { o.queue.Close() }

// Reset makes the next evidence count from now.
//
//go:nosplit
//go:norace
func (o *Observer) Reset() {
	o.usage.read(&o.last)
	o.waited = o.queue.Waited()
}

// Observe sets the Evidence of s, a cycle that has just ended. Call it after each cycle.
//
//go:nosplit
//go:norace
func (o *Observer) Observe(s *Sample) {
	cycleLateness := max(s.Late, s.Wake) + max(s.Work, 0)
	before := o.lateness
	e := &s.Evidence
	// A cycle is an outlier at 1.5 times the mean lateness. Outliers are capped before they enter the mean.
	outlier := cycleLateness > o.meanLateness+o.meanLateness>>1 && cycleLateness >= readAfterLateness/2
	o.meanLateness += (min(cycleLateness, 2*o.meanLateness+readAfterLateness) - o.meanLateness) >> 4
	*e = Evidence{}
	o.lateness += cycleLateness
	o.cycles++
	if s.Wake != None {
		o.sleeps++
	}
	readQueue := outlier || (o.lateness >= readAfterLateness && s.Start-o.waitedAt >= minReadInterval)
	if readQueue && atomic.LoadUint32(&o.skipQueue) == 0 {
		waited := o.queue.Waited()
		e.Waited = Coarsen(waited - o.waited - before)
		o.waited = waited
		o.waitedAt = s.Start
		o.lateness = 0
	}
	o.rested = o.rested || s.Rested
	if outlier || o.cycles >= countEvery {
		o.usage.read(&o.now)
		e.Faults = uint16(min(o.now.faults-o.last.faults, 1<<16-1))
		e.Major = uint16(min(o.now.major-o.last.major, 1<<16-1))
		e.Blocked = o.now.voluntarySwitches-o.last.voluntarySwitches > o.sleeps && !o.rested
		o.last = o.now
		o.cycles = 0
		o.sleeps = 0
		o.rested = false
	}
}
