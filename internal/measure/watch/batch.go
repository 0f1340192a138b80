package watch

import (
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
)

// batchLength is how many cycles are collected at once.
const batchLength = 1024

// A batch passes cycles to an account many at a time, because one thread's histograms fit in the CPU's caches and many threads' do not.
type batch struct {
	figures *account.Account
	entries []entry
}

// An entry holds the figures of one cycle.
type entry struct {
	start, wake    int64
	late, oldest   int64 // the latency from its own deadline, and from the oldest that it has missed
	missed         int64
	gridMissed     int64 // the deadlines that it has shown to be missed, and that are in the figures already
	work, interval int64 // or sample.None
	overran        bool
	overtaken      bool // it began after the next deadline, so it has missed its own
}

func (b *batch) add(e *entry) {
	b.entries = append(b.entries, *e)
	if len(b.entries) == batchLength {
		b.flush()
	}
}

// markMissed counts the newest cycle as a missed deadline instead.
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
		s.Open(&sample.Sample{Due: e.start - e.late, Start: e.start, Late: e.oldest, Missed: e.missed, Wake: e.wake, Work: sample.None})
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
