package pace

import (
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

// byDemand, as a ledger's makeUp, makes up stalls and not pauses.
const byDemand = -1

// A ledger is a pacer's arithmetic. It takes the time as an argument.
type ledger struct {
	rate   ticker.Rate
	makeUp int64 // the most lost time that is made up; or byDemand
	demand demand
	lost   Lost

	begun bool  // something has been admitted
	last  int64 // the newest time seen
	due   int64 // when the latest turn was due
	from  int64 // when the counting began
	count int64 // how many have gone since from
	next  int64 // when the next may go: from, plus the time that count takes at the rate
}

func (l *ledger) set(from, count int64) {
	l.from = from
	l.count = count
	l.next = grid.Never
	wait := int64(l.rate.Offset(count))
	if wait != grid.Never {
		l.next = grid.Add(from, wait)
	}
}

// see takes note of the time. A clock that was set back costs no wait.
func (l *ledger) see(now int64) {
	if !l.begun {
		l.set(now, 0)
	} else if now < l.last {
		l.set(grid.Add(l.from, grid.Sub(now, l.last)), l.count)
		l.demand.shift(grid.Sub(now, l.last))
	}
	l.last = now
}

// admit lets n go, if it is time. After a refusal the caller counts as waiting,
// until it is admitted or demand.leave is called.
func (l *ledger) admit(now, n int64) bool {
	l.see(now)
	if now < l.next {
		l.demand.wait(now)
		return false
	}
	behind := grid.Sub(now, l.next)
	l.demand.turn = grid.Sub(l.next, l.due)
	kept, idle := l.demand.serve(now, behind)
	if l.makeUp != byDemand {
		kept = min(behind, l.makeUp)
	}
	if kept < behind {
		l.lost.add(behind-kept, idle)
		span := l.next - l.from
		l.from = now - kept
		if n == l.count { // as for every call of a caller below the rate: spare the division
			l.due = l.from
			l.next = grid.Add(l.from, span)
			return true
		}
		l.count = 0
	} else if l.count >= l.rate.N { // whole periods move into from, so that count never overflows
		l.from = l.from + l.count/l.rate.N*int64(l.rate.Per)
		l.count = l.count % l.rate.N
	}
	l.begun = true
	l.due = now - kept
	l.set(l.from, grid.Add(l.count, n))
	return true
}

// setRate makes what has not yet been waited for pass at the new rate.
func (l *ledger) setRate(now int64, r ticker.Rate) {
	old := l.rate
	l.see(now)
	if r == old {
		return
	}
	l.rate = r
	if l.next <= now {
		l.set(l.next, 0)
		return
	}
	whole, part := grid.MulDiv(grid.Sub(now, l.from), old.N, int64(old.Per))
	part, _ = grid.MulDiv(part, int64(r.Per), int64(old.Per))
	l.set(grid.Sub(now, part/r.N), l.count-whole)
}
