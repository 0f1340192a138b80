package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

// This file decides which lost time a pacer makes up. The lag is the time by which paidUntil is in the past: calls go
// early until it is zero. Idle time is time after the end of the latest turn in which nobody calls.

const (
	// defaultMakeUp is the value of tokenBucket.makeUp for a Config without a MakeUp.
	defaultMakeUp = -1
	// maxStall is the largest lag that is made up by default. It covers a wait behind some dozens of busy
	// goroutines, each with a time slice of 10 ms.
	maxStall = int64(500 * time.Millisecond)
	// maxTransfer is the largest lag that is made up for a stream's underlying reads and writes.
	maxTransfer = int64(50 * time.Millisecond)
	// maxIdleTotal is how much idle time can add up, while there is a lag, before that lag is dropped. It
	// is shorter than a frame of video, so that a stall does not bunch later frames.
	maxIdleTotal = int64(5 * time.Millisecond)
)

// maxLag returns the largest lag that is made up, beyond the burst.
func (b *tokenBucket) maxLag() int64 {
	switch {
	case b.makeUp != defaultMakeUp:
		return b.makeUp
	case b.burst > 0:
		return 0
	}
	return maxStall
}

// arrive records that a caller has come with r while nobody was waiting, and drops the lag that is not to be made up.
func (b *tokenBucket) arrive(now int64, r request) {
	if now <= b.paidUntil {
		b.idleTotal = 0
		return
	}
	idle, lag := b.endIdle(now)
	transfer := min(r.transfer, idle)
	b.idleTotal = grid.Add(b.idleTotal, idle-transfer)
	switch {
	case b.idleTotal > maxIdleTotal:
		b.idleTotal = 0
		lag = 0
	case transfer > maxTransfer:
		lag = b.maxTransferLag(r.n)
	case transfer > 0:
		lag = max(lag, min(lag+transfer, b.maxTransferLag(r.n)))
	}
	b.limitLagAfterIdle(now, lag, idle)
}

// maxTransferLag returns the largest lag that is made up for a stream's underlying reads and writes, if its pieces have n bytes. The
// delayed piece and the next one go at once in any case, so their time counts towards maxTransfer.
func (b *tokenBucket) maxTransferLag(n int64) int64 {
	return max(maxTransfer-int64(b.rate.Offset(grid.Add(n, n))), 0)
}

// arriveAfterWait is arrive for a caller that has been waiting at another pacer. Up to maxWait of that wait is made up.
func (b *tokenBucket) arriveAfterWait(now, maxWait int64) {
	if now > b.paidUntil {
		idle, lag := b.endIdle(now)
		b.limitLagAfterIdle(now, max(lag, maxWait), idle)
	}
}

// endIdle returns the length of the idle time that ends at now, and the lag at its start.
func (b *tokenBucket) endIdle(now int64) (idle, lag int64) {
	turnOver := grid.Add(b.lastTurnAt, b.lastTurnLength)
	began := min(max(turnOver, b.paidUntil, b.lastArrival), now)
	b.lastArrival = now
	return grid.Sub(now, began), grid.Sub(began, b.paidUntil)
}

// limitLagAfterIdle reduces the bucket's lag to lag, unless a MakeUp or a burst decides how much is
// made up. idle is the length of the idle time that has just ended.
func (b *tokenBucket) limitLagAfterIdle(now, lag, idle int64) {
	maxLag := b.maxLag()
	if b.makeUp == defaultMakeUp {
		maxLag = min(maxLag, lag)
	}
	b.dropLag(now, maxLag, idle)
}

// dropLag reduces the lag to at most maxLag, and adds the excess to b.lost. Up to idle of the excess counts as Lost.Idle.
func (b *tokenBucket) dropLag(now, maxLag, idle int64) {
	lag := grid.Sub(now, b.paidUntil)
	if lag > maxLag {
		b.lost.add(lag-maxLag, idle)
		b.restart(now - maxLag)
	}
}
