package pace

import (
	"time"

	"github.com/takt/takt/internal/grid"
)

// This file decides which lost time a pacer makes up. All times are in nanoseconds.
//
//   - The lag is how far the pacer is behind its rate: now minus tokenBucket.paidUntil. To make up the lag, the
//     pacer lets calls go early until the lag is zero. Lag that is dropped is never made up, and is counted in Lost.
//   - A turn is one call that the pacer lets go. It lasts for its count divided by the rate.
//   - Idle time is time after the end of the latest turn in which nobody calls.

const (
	// defaultMakeUp is the value of tokenBucket.makeUp for a Config without a MakeUp.
	defaultMakeUp = -1
	// maxStall is the largest lag that is made up by default. It covers a wait behind some dozens of busy
	// goroutines, each with a time slice of 10 ms.
	maxStall = int64(500 * time.Millisecond)
	// maxIOTime is the largest lag that is made up for the time that a paced stream spends in its underlying reads and writes.
	maxIOTime = int64(50 * time.Millisecond)
	// maxIdleTotal is how much idle time may add up while the pacer has a lag. Beyond that, the lag is dropped. maxIdleTotal is
	// shorter than a frame of video, so that the frames after a stall are not bunched together.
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
	ioTime := min(r.ioTime, idle)
	b.idleTotal = grid.Add(b.idleTotal, idle-ioTime)
	switch {
	case b.idleTotal > maxIdleTotal:
		b.idleTotal = 0
		lag = 0
	case ioTime > maxIOTime:
		lag = b.maxIOLag(r.n)
	case ioTime > 0:
		lag = max(lag, min(lag+ioTime, b.maxIOLag(r.n)))
	}
	b.limitLagAfterIdle(now, lag, idle)
}

// maxIOLag returns the largest lag that is made up after an underlying read or write of a stream whose pieces have n bytes. The
// delayed piece and the next piece go at once in any case, so their time is subtracted from maxIOTime.
func (b *tokenBucket) maxIOLag(n int64) int64 {
	return max(maxIOTime-int64(b.rate.Offset(grid.Add(n, n))), 0)
}

// arriveAfterWait is arrive for a caller that has been waiting at another pacer. Up to maxWait of that wait is made up.
func (b *tokenBucket) arriveAfterWait(now, maxWait int64) {
	if now > b.paidUntil {
		idle, lag := b.endIdle(now)
		b.limitLagAfterIdle(now, max(lag, maxWait), idle)
	}
}

// endIdle ends the idle time at now. It returns the length of the idle time, and the lag that the bucket had when it began.
func (b *tokenBucket) endIdle(now int64) (idle, lag int64) {
	turnOver := grid.Add(b.lastTurnAt, b.lastTurnLength)
	began := min(max(turnOver, b.paidUntil, b.lastArrival), now)
	b.lastArrival = now
	return grid.Sub(now, began), grid.Sub(began, b.paidUntil)
}

// limitLagAfterIdle drops lag after an idle time of length idle. By default, the bucket keeps a lag of at most the argument lag.
// With a MakeUp or a burst, that argument has no effect, and the limit is b.maxLag().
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
