package watch

import (
	"github.com/takt/takt/internal/measure/account"
	"github.com/takt/takt/internal/measure/sample"
)

// batchLength is how many entries are collected at once.
const batchLength = 2048

// A ledger passes cycles to an account in batches. The histograms of many threads do not fit in the CPU's caches, and those of one do.
type ledger struct {
	figures *account.Account
	batch   []entry
}

// An entry is the start of a cycle or, if it has work, the end.
type entry struct {
	due, late, work int64
	overran         bool
}

func (l *ledger) enter(e entry) {
	l.batch = append(l.batch, e)
	if len(l.batch) == batchLength {
		l.settled()
	}
}

// settled returns the account, with all that has been entered.
func (l *ledger) settled() *account.Account {
	s := l.figures.Stats
	for _, e := range l.batch {
		if e.work != sample.None {
			s.AddWork(e.work, e.late, e.overran)
			continue
		}
		s.Open(&sample.Sample{Due: e.due, Start: e.due + e.late, Late: e.late, Wake: e.late, Work: sample.None})
		s.Settle()
	}
	l.batch = l.batch[:0]
	return l.figures
}
