package watch

import (
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
)

// batchLength is how many cycles a batch queues before it flushes them.
const batchLength = 1024

// A batch queues a thread's cycles, and adds them to an account many at a time. That is faster, because one thread's histograms fit
// in the CPU's caches and many threads' histograms do not.
type batch struct {
	figures *account.Account
	entries []entry
}

// An entry holds the figures of one cycle.
type entry struct {
	start      int64 // when the cycle began
	wake       int64 // the wake-up latency
	late       int64 // the latency, measured from the deadline that the cycle served
	oldestLate int64 // the latency, measured from the oldest deadline counted in missed; equal to late if there is none
	missed     int64 // the number of deadlines of a stated period that were missed just before this cycle
	gridMissed int64 // the number of further missed deadlines that this cycle revealed; the account has these already
	work       int64 // the time from start until the thread was back in its main wait; sample.None if it never was
	interval   int64 // the time since the previous cycle began; sample.None if there is none
	overran    bool  // the cycle ended after the next deadline
	overtaken  bool  // the cycle began after the next deadline, so its own deadline counts as missed
}

func (b *batch) add(e *entry) {
	b.entries = append(b.entries, *e)
	if len(b.entries) == batchLength {
		b.flush()
	}
}

// markMissed counts the newest cycle as a missed deadline, and no longer as a cycle.
func (b *batch) markMissed() {
	if len(b.entries) == 0 {
		b.figures.Stats.MarkMissed()
		return
	}
	b.entries[len(b.entries)-1].overtaken = true
}

// flush adds the queued cycles to the account, and returns the account.
func (b *batch) flush() *account.Account {
	s := b.figures.Stats
	for i := range b.entries {
		e := &b.entries[i]
		s.Open(&sample.Sample{Due: e.start - e.late, Start: e.start, Late: e.oldestLate, Missed: e.missed, Wake: e.wake, Work: sample.None})
		s.Settle()
		if e.overtaken {
			s.MarkMissed()
		}
		if e.work != sample.None {
			s.AddWork(e.work, e.wake, e.overran)
		}
		if e.interval != sample.None {
			s.AddInterval(e.interval)
		}
		s.Settle()
	}
	b.entries = b.entries[:0]
	return b.figures
}
