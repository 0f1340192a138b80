package sample

import (
	"sync/atomic"

	"github.com/takt/takt/internal/sched"
)

// An Observer reads the thread's run-queue wait time after each cycle that is unusually late. It also reads that time after some ordinary
// cycles, so that little of the wait found after a late cycle can belong to earlier cycles.
const (
	readAfterLateness = 10_000  // the lateness, in ns, that ordinary cycles must add up to before a reading
	minReadInterval   = 175_000 // the minimum time between two such readings, in ns, to bound their cost
	countEvery        = 32      // the maximum number of cycles between two getrusage calls; page faults are rare
)

// Evidence holds what was measured about a thread after one cycle, to help find out why the cycle was late.
type Evidence struct {
	Waited        Coarse // a lower bound on the time that the thread was runnable but had no CPU
	Held          Coarse // how long Go's runtime delayed the thread after it woke
	Faults, Major uint16 // the page faults since the last getrusage call, and how many of them read the disk
	Blocked       bool   // the thread had more voluntary context switches than sleeps, so it blocked on something else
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

// An Observer gathers Evidence about the thread that opened it, from that thread's run-queue wait time and from getrusage.
type Observer struct {
	queue        sched.RunQueue
	skipQueue    uint32 // 1 once SkipRunQueue has been called
	usage        rusage
	meanLateness int64 // a moving average of the cycles' lateness (latency plus work), in ns

	waited   int64 // the thread's total run-queue wait at the last reading, in ns
	waitedAt int64 // the start of the cycle that made that reading
	lateness int64 // the sum of the cycles' lateness since that reading, in ns

	last, now      usageCounts // the previous and the current result of getrusage
	rested         bool        // the thread had a forced sleep (see wait.Guard) since the last getrusage call
	cycles, sleeps int64       // the numbers of cycles and of sleeps since the last getrusage call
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

// Reset reads the thread's counters, so that the next Evidence covers only the time from now on.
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
