package pace

import (
	"math"
	"math/bits"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

const (
	// notYet is when the latest turn was taken, until the first is.
	notYet = math.MinInt64
	// largeCount is the count from which a ledger sheds the periods that have passed, lest it overflow.
	largeCount = 1 << 32
)

// A ledger is a pacer's arithmetic. It takes the time as an argument, in nanoseconds.
//
// Everything that has gone is paid for at next. Without a burst, the next call goes then.
// With one, that is when the whole burst is there again, and a smaller call can go earlier.
type ledger struct {
	rate   ticker.Rate
	burst  int64
	makeUp int64 // Config.MakeUp, with 0 for none; or defaultMakeUp

	from  int64 // when the counting began; never in the future
	count int64 // how many have gone since from
	next  int64 // from, plus the time that count takes at the rate

	wentAt  int64 // when the latest caller was let go; or notYet
	turn    int64 // the time that its count takes at the rate
	askedAt int64 // when a caller last ended an absence, whether or not it went
	absent  int64 // the sum of the absences since nothing was owed
	lost    Lost
}

// timeOf returns when so many, counted since from, are paid for.
func (l *ledger) timeOf(count int64) int64 { return l.after(int64(l.rate.Offset(count))) }

// timePerCount returns how many nanoseconds a count of 1 takes.
func (l *ledger) timePerCount() float64 { return float64(l.rate.Per) / float64(l.rate.N) }

// after returns the time that is so long after from. An endless wait stays endless, also where from is negative.
func (l *ledger) after(wait int64) int64 {
	if wait == grid.Never {
		return grid.Never
	}
	return grid.Add(l.from, wait)
}

func (l *ledger) setCount(count int64) {
	l.count = count
	l.next = l.timeOf(count)
}

// restart begins the counting anew, with nothing owed at t.
func (l *ledger) restart(t int64) {
	l.from = t
	l.count = 0
	l.next = t
}

// newest returns the latest time that the ledger knows to have passed.
func (l *ledger) newest() int64 { return max(l.wentAt, l.askedAt, l.from) }

// see takes note of the time, and comes before any other use of it. A clock that was set back costs no wait.
func (l *ledger) see(now int64) {
	if l.wentAt == notYet || l.rate == Unlimited {
		l.restart(now)
		l.askedAt = now
		return
	}
	if now < l.newest() {
		back := grid.Sub(l.newest(), now)
		l.from = grid.Sub(l.from, back)
		l.wentAt = grid.Sub(l.wentAt, back)
		l.askedAt = grid.Sub(l.askedAt, back)
		l.setCount(l.count)
	}
}

// due returns when n may go, once so many as queued have.
func (l *ledger) due(queued, n int64) int64 {
	count := grid.Add(l.count, queued)
	if l.burst == 0 {
		return l.timeOf(count)
	}
	// This rounds down, as x/time/rate does: it lets a call go that is less than a nanosecond early.
	wait, _ := grid.MulDiv(count-max(l.burst-n, 0), int64(l.rate.Per), l.rate.N)
	return l.after(wait)
}

// isDue reports whether n may go.
func (l *ledger) isDue(now, n int64) bool {
	if now >= l.next || l.burst == 0 {
		return now >= l.next
	}
	// This is now >= l.due(0, n), without the division.
	needed := l.count - max(l.burst-n, 0)
	neededHigh, neededLow := bits.Mul64(uint64(max(needed, 0)), uint64(l.rate.Per))
	passedHigh, passedLow := bits.Mul64(uint64(now-l.from+1), uint64(l.rate.N))
	return neededHigh < passedHigh || (neededHigh == passedHigh && neededLow < passedLow)
}

// fits reports whether the burst, if it limits anything, is large enough for n.
func (l *ledger) fits(n int64) bool {
	return l.burst == 0 || n <= l.burst || l.rate == Unlimited
}

// tokens returns the burst, plus what the time up to now pays for, less what has gone.
func (l *ledger) tokens(now int64) float64 {
	whole, part := grid.MulDiv(grid.Sub(now, l.from), l.rate.N, int64(l.rate.Per))
	return float64(grid.Sub(whole, l.count)) + float64(l.burst) + float64(part)/float64(l.rate.Per)
}

// admit counts n for a caller who has just come, whether or not they are due.
func (l *ledger) admit(now, n int64) {
	// A caller below the rate finds the ledger as its last call left it, and needs no division.
	if now > l.next && n == l.count && l.wentAt == l.from && l.makeUp <= 0 {
		l.lost.Idle += time.Duration(now - l.next)
		l.turn = l.next - l.from
		l.next = grid.Add(now, l.turn)
		l.from = now
		l.wentAt = now
		return
	}
	l.arrive(now, request{})
	l.take(now, n)
}

// take counts n, and returns when all before them was paid for.
func (l *ledger) take(now, n int64) (paid int64) {
	l.giveUp(now, l.maxOwed(), 0)
	if l.count >= largeCount {
		periods := min(l.count/l.rate.N, (now-l.from)/int64(l.rate.Per))
		l.from += periods * int64(l.rate.Per)
		l.count -= periods * l.rate.N
	}
	paid = l.next
	l.wentAt = now
	l.turn = 0
	l.extend(n)
	return paid
}

// extend adds n to the latest turn.
func (l *ledger) extend(n int64) {
	if l.rate != Unlimited {
		before := l.next
		l.setCount(grid.Add(l.count, n))
		l.turn = grid.Add(l.turn, grid.Sub(l.next, before))
	}
}

// refund takes back n. It earns no burst: it reaches back to the present, or to the start of the latest turn if that is earlier.
func (l *ledger) refund(now, n int64) {
	before := l.next
	earliest := min(now, grid.Sub(before, l.turn))
	l.setCount(grid.Sub(l.count, n))
	if l.next < earliest {
		l.restart(earliest)
	}
	l.turn = max(l.turn-grid.Sub(before, l.next), 0)
}

// setRate makes what has not yet been waited for pass at the new rate. If the latest
// count was a piece, which was cut for the old rate, it takes no longer than it would have.
func (l *ledger) setRate(now int64, r ticker.Rate, piece bool) {
	old := l.rate
	if r == old {
		return
	}
	l.rate = r
	if l.next <= now {
		l.restart(l.next)
		l.turn = min(l.turn, grid.Sub(now, l.wentAt))
		return
	}
	whole, part := grid.MulDiv(grid.Sub(now, l.from), old.N, int64(old.Per))
	part, _ = grid.MulDiv(part, int64(r.Per), int64(old.Per))
	owed := l.count - whole
	if piece && owed > l.burst {
		inTheSameTime, _ := grid.MulDiv(int64(old.Offset(owed-l.burst)), r.N, int64(r.Per))
		owed = min(owed, grid.Add(l.burst, max(inTheSameTime, 1)))
	}
	l.from = grid.Sub(now, part/r.N)
	l.setCount(owed)
	l.turn = max(grid.Sub(l.due(0, 1), l.wentAt), 0)
}

// setBurst changes how much can be saved up. What is saved stays, as far as it fits.
func (l *ledger) setBurst(now, burst int64) {
	if l.wentAt == notYet { // or the first call would find the new burst whole
		l.wentAt = now
	}
	l.giveUp(now, l.maxOwed(), 0)
	l.setCount(grid.Add(l.count, burst-l.burst))
	if burst < l.burst && l.next < now {
		l.restart(now)
	}
	l.burst = burst
	l.turn = min(l.turn, max(grid.Sub(l.next, l.wentAt), 0))
}
