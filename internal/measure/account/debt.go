package account

import (
	"fmt"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/units"
)

// A Debt is the deadlines at the end of a window that no cycle has served. The zero value is none.
type Debt struct {
	Oldest, Newest int64
	Count          int64
}

// Owed returns the deadlines of a grid from the one with the index first, up to but not including end.
func Owed(g grid.Grid, first, end int64) Debt {
	last := g.Last(end - 1)
	if last < first {
		return Debt{}
	}
	return Debt{Oldest: g.At(first), Newest: g.At(last), Count: last - first + 1}
}

// OwedOnce returns a single deadline, if it comes before end.
func OwedOnce(due, end int64) Debt {
	if due >= end {
		return Debt{}
	}
	return Debt{Oldest: due, Newest: due, Count: 1}
}

// Charge counts a debt as missed, with the time that it had waited at now. It returns its spike, for the caller to keep.
func (a *Account) Charge(d Debt, now int64) cause.Spike {
	a.Stats.AddUnserved(d.Oldest, d.Newest, d.Count, now)
	a.unserved += d.Count
	a.longestWait = max(a.longestWait, now-d.Oldest)
	return cause.Unserved(a.Stats.At, d.Oldest, now-d.Oldest)
}

// Notes tell of the figures that are only lower bounds.
func (a *Account) Notes(name string) (notes []string) {
	if a.Stats.Unfinished > a.unserved {
		const text = "The last work of %s had not ended with the run. It counts with the time that it had taken by then."
		notes = append(notes, fmt.Sprintf(text, name))
	}
	if a.unserved > 0 {
		const text = "%s left its last %s deadlines unserved. They count as missed, with the time that they had waited: up to %s."
		notes = append(notes, fmt.Sprintf(text, name, units.Grouped(a.unserved), result.Nanos(a.longestWait)))
	}
	return notes
}
