package pace

import (
	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

// A ledger is a pacer's arithmetic. It takes the time as an argument.
type ledger struct {
	rate   ticker.Rate
	makeUp int64

	begun bool
	last  int64 // the newest time seen
	from  int64 // a time since which
	count int64 // this many have gone;
	next  int64 // so the next may go then
}

func (l *ledger) set(from, count int64) {
	l.from, l.count, l.next = from, count, grid.Never
	if wait := int64(l.rate.Offset(count)); wait != grid.Never {
		l.next = grid.Add(from, wait)
	}
}

// see takes note of the time. A clock that was set back costs no wait.
func (l *ledger) see(now int64) {
	if !l.begun {
		l.set(now, 0)
	} else if now < l.last {
		l.set(grid.Add(l.from, grid.Sub(now, l.last)), l.count)
	}
	l.last = now
}

// admit lets n go, if it is time.
func (l *ledger) admit(now, n int64) bool {
	if l.see(now); now < l.next {
		return false
	}
	if oldest := grid.Sub(now, l.makeUp); l.next < oldest {
		l.from, l.count = oldest, 0
	} else if l.count >= l.rate.N { // whole periods move into from, so that count never overflows
		l.from, l.count = l.from+l.count/l.rate.N*int64(l.rate.Per), l.count%l.rate.N
	}
	l.begun = true
	l.set(l.from, grid.Add(l.count, n))
	return true
}

// setRate makes what has not yet been waited for pass at the new rate.
func (l *ledger) setRate(now int64, r ticker.Rate) {
	old := l.rate
	if l.see(now); r == old {
		return
	}
	if l.rate = r; l.next <= now {
		l.set(l.next, 0)
		return
	}
	whole, part := grid.MulDiv(grid.Sub(now, l.from), old.N, int64(old.Per))
	part, _ = grid.MulDiv(part, int64(r.Per), int64(old.Per))
	l.set(grid.Sub(now, part/r.N), l.count-whole)
}
