package pace

import (
	"math"
	"math/bits"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/ticker"
)

const (
	// noTurnYet is the value of lastTurnAt before the first turn.
	noTurnYet = math.MinInt64
	// rebaseCount keeps tokenBucket.count from overflowing. Once the count reaches this value, take moves start forward by whole
	// multiples of rate.Per, and reduces the count to match.
	rebaseCount = 1 << 32
)

// A tokenBucket is a pacer's arithmetic. It has no clock and no lock: its methods take the time as an argument, in nanoseconds. A turn
// is one call that the pacer lets go. A turn with a count of n lasts for n divided by the rate, and is
// "paid for" once that time has passed.
//
// All turns so far are paid for at paidUntil. Without a burst, the next call goes at that time. With a burst, paidUntil is when
// the bucket is full again, and a call for less than the burst can go earlier. If paidUntil is in the past, the pacer is behind
// its rate, and the difference is its lag: see makeup.go.
type tokenBucket struct {
	rate   ticker.Rate
	burst  int64 // Config.Burst; 0 if there is no burst
	makeUp int64 // the largest lag to make up; 0 for a negative Config.MakeUp, defaultMakeUp for a zero one

	start     int64 // when the counting began; never in the future
	count     int64 // the sum of the turns' counts since start
	paidUntil int64 // start, plus the time that count takes at the rate

	lastTurnAt     int64 // when the latest caller was let go, or noTurnYet
	lastTurnLength int64 // the time that the latest turn's count takes at the rate
	lastArrival    int64 // when a caller last ended an idle time, whether or not it was let go
	idleTotal      int64 // the sum of the idle times since the lag was last zero
	lost           Lost
}

// paidAt returns the time at which count, counted from b.start, is paid for.
func (b *tokenBucket) paidAt(count int64) int64 { return b.afterStart(int64(b.rate.Offset(count))) }

// timePerCount returns how many nanoseconds a count of 1 takes.
func (b *tokenBucket) timePerCount() float64 { return float64(b.rate.Per) / float64(b.rate.N) }

// afterStart returns b.start plus wait. A wait of grid.Never gives grid.Never, even if b.start is negative.
func (b *tokenBucket) afterStart(wait int64) int64 {
	if wait == grid.Never {
		return grid.Never
	}
	return grid.Add(b.start, wait)
}

func (b *tokenBucket) setCount(count int64) {
	b.count = count
	b.paidUntil = b.paidAt(count)
}

// restart begins the counting anew, with everything paid for at t.
func (b *tokenBucket) restart(t int64) {
	b.start = t
	b.count = 0
	b.paidUntil = t
}

// latestTime returns the latest time that the bucket knows to have passed.
func (b *tokenBucket) latestTime() int64 { return max(b.lastTurnAt, b.lastArrival, b.start) }

// observeTime tells the bucket the current time. Call it before passing that time to any other method. If the clock was set back,
// observeTime moves the bucket's times back too, so that no caller waits longer.
func (b *tokenBucket) observeTime(now int64) {
	if b.lastTurnAt == noTurnYet || b.rate == Unlimited {
		b.restart(now)
		b.lastArrival = now
		return
	}
	if now < b.latestTime() {
		back := grid.Sub(b.latestTime(), now)
		b.start = grid.Sub(b.start, back)
		b.lastTurnAt = grid.Sub(b.lastTurnAt, back)
		b.lastArrival = grid.Sub(b.lastArrival, back)
		b.setCount(b.count)
	}
}

// due returns when a call for n may go. queued is the total count of the waiting calls that go before it.
func (b *tokenBucket) due(queued, n int64) int64 {
	count := grid.Add(b.count, queued)
	if b.burst == 0 {
		return b.paidAt(count)
	}
	// This rounds down, as x/time/rate does: it lets a call go that is less than a nanosecond early.
	wait, _ := grid.MulDiv(count-max(b.burst-n, 0), int64(b.rate.Per), b.rate.N)
	return b.afterStart(wait)
}

// isDue reports whether a call for n may go at now.
func (b *tokenBucket) isDue(now, n int64) bool {
	if now >= b.paidUntil || b.burst == 0 {
		return now >= b.paidUntil
	}
	// This is now >= b.due(0, n), without the division.
	needed := b.count - max(b.burst-n, 0)
	neededHigh, neededLow := bits.Mul64(uint64(max(needed, 0)), uint64(b.rate.Per))
	passedHigh, passedLow := bits.Mul64(uint64(now-b.start+1), uint64(b.rate.N))
	return neededHigh < passedHigh || (neededHigh == passedHigh && neededLow < passedLow)
}

// fits reports whether n is within the burst. Every n fits if there is no burst or the rate is Unlimited.
func (b *tokenBucket) fits(n int64) bool {
	return b.burst == 0 || n <= b.burst || b.rate == Unlimited
}

// tokens returns the burst, plus the count that the time up to now pays for, minus the count that has gone.
func (b *tokenBucket) tokens(now int64) float64 {
	whole, part := grid.MulDiv(grid.Sub(now, b.start), b.rate.N, int64(b.rate.Per))
	return float64(grid.Sub(whole, b.count)) + float64(b.burst) + float64(part)/float64(b.rate.Per)
}

// admit counts n for a caller that has just arrived, whether or not n is due. It has the effect of arrive and then take.
func (b *tokenBucket) admit(now, n int64) {
	// Fast path for a caller that stays below the rate and repeats its n: the last turn is moved to now, without a division.
	if now > b.paidUntil && n == b.count && b.lastTurnAt == b.start && b.makeUp <= 0 {
		b.lost.Idle += time.Duration(now - b.paidUntil)
		b.lastTurnLength = b.paidUntil - b.start
		b.paidUntil = grid.Add(now, b.lastTurnLength)
		b.start = now
		b.lastTurnAt = now
		return
	}
	b.arrive(now, request{})
	b.take(now, n)
}

// take counts n as a new turn, and returns the time at which the earlier turns are paid for.
func (b *tokenBucket) take(now, n int64) (paidUntil int64) {
	b.dropLag(now, b.maxLag(), 0)
	if b.count >= rebaseCount {
		periods := min(b.count/b.rate.N, (now-b.start)/int64(b.rate.Per))
		b.start += periods * int64(b.rate.Per)
		b.count -= periods * b.rate.N
	}
	paidUntil = b.paidUntil
	b.lastTurnAt = now
	b.lastTurnLength = 0
	b.extend(n)
	return paidUntil
}

// extend adds n to the latest turn.
func (b *tokenBucket) extend(n int64) {
	if b.rate != Unlimited {
		before := b.paidUntil
		b.setCount(grid.Add(b.count, n))
		b.lastTurnLength = grid.Add(b.lastTurnLength, grid.Sub(b.paidUntil, before))
	}
}

// refund subtracts n from the count. A refund must not allow a burst, so paidUntil moves back no further than now or the start of
// the latest turn, whichever is earlier.
func (b *tokenBucket) refund(now, n int64) {
	before := b.paidUntil
	earliest := min(now, grid.Sub(before, b.lastTurnLength))
	b.setCount(grid.Sub(b.count, n))
	if b.paidUntil < earliest {
		b.restart(earliest)
	}
	b.lastTurnLength = max(b.lastTurnLength-grid.Sub(before, b.paidUntil), 0)
}

// setRate changes the rate to r. The count that is still unpaid is then paid for at r. If lastWasPiece is set, the latest
// count was sized for the old rate, and setRate reduces that count so that it takes no longer at r than at the old rate.
func (b *tokenBucket) setRate(now int64, r ticker.Rate, lastWasPiece bool) {
	old := b.rate
	if r == old {
		return
	}
	b.rate = r
	if b.paidUntil <= now {
		b.restart(b.paidUntil)
		b.lastTurnLength = min(b.lastTurnLength, grid.Sub(now, b.lastTurnAt))
		return
	}
	whole, part := grid.MulDiv(grid.Sub(now, b.start), old.N, int64(old.Per))
	part, _ = grid.MulDiv(part, int64(r.Per), int64(old.Per))
	unpaid := b.count - whole
	if lastWasPiece && unpaid > b.burst {
		inTheSameTime, _ := grid.MulDiv(int64(old.Offset(unpaid-b.burst)), r.N, int64(r.Per))
		unpaid = min(unpaid, grid.Add(b.burst, max(inTheSameTime, 1)))
	}
	b.start = grid.Sub(now, part/r.N)
	b.setCount(unpaid)
	b.lastTurnLength = max(grid.Sub(b.due(0, 1), b.lastTurnAt), 0)
}

// setBurst changes the size of the bucket. The tokens in it stay, up to the new size.
func (b *tokenBucket) setBurst(now, burst int64) {
	if b.lastTurnAt == noTurnYet { // otherwise the first call would find the new bucket full
		b.lastTurnAt = now
	}
	b.dropLag(now, b.maxLag(), 0)
	b.setCount(grid.Add(b.count, burst-b.burst))
	if burst < b.burst && b.paidUntil < now {
		b.restart(now)
	}
	b.burst = burst
	b.lastTurnLength = min(b.lastTurnLength, max(grid.Sub(b.paidUntil, b.lastTurnAt), 0))
}
