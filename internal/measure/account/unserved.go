package account

import (
	"fmt"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/cause"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/internal/units"
)

// Unserved describes the deadlines at the end of a measurement for which no cycle ran. The zero value means that there are none.
type Unserved struct {
	Oldest, Newest int64 // the first and the last of the deadlines
	Count          int64
}

// UnservedOnGrid returns the deadlines of g from index first up to, but not including, the time end.
func UnservedOnGrid(g grid.Grid, first, end int64) Unserved {
	last := g.Last(end - 1)
	if last < first {
		return Unserved{}
	}
	return Unserved{Oldest: g.At(first), Newest: g.At(last), Count: last - first + 1}
}

// UnservedAt returns the single deadline due if it is before the time end, and otherwise the zero Unserved.
func UnservedAt(due, end int64) Unserved {
	if due >= end {
		return Unserved{}
	}
	return Unserved{Oldest: due, Newest: due, Count: 1}
}

// AddUnserved counts the deadlines of d as missed. The latency of each is the time from that deadline until now. It returns one spike
// for them all, which the caller may add to the log.
func (a *Account) AddUnserved(d Unserved, now int64) cause.Spike {
	a.Stats.AddUnserved(d.Oldest, d.Newest, d.Count, now)
	a.unserved += d.Count
	a.longestWait = max(a.longestWait, now-d.Oldest)
	return cause.Unserved(a.Stats.At, d.Oldest, now-d.Oldest)
}

// Notes returns a note for each kind of figure that is only a lower bound. name is the thread or task.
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
