package pace

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// In each round every stream moves one piece. The more streams are busy, the longer a round lasts.
const (
	shortestRound  = time.Millisecond
	fewStreams     = 5                      // so many have the shortest round
	roundPerStream = 500 * time.Microsecond // holds a crowd to about 2,000 small pieces a second
	longestRound   = time.Second            // so that no peer takes a connection for dead
	shortestCensus = 20 * time.Millisecond
)

// A crowd is all the streams that keep one kind of time. It counts them by the pieces that they move:
// a stream that keeps up with its rate moves a second's worth in a second, and one that is idle or blocked moves nothing.
type crowd struct {
	now   func() rt.Time
	since atomic.Int64 // when the current census began
	moved atomic.Int64 // the worth of the pieces since then, in nanoseconds
	extra atomic.Int64 // what the latest census added to the round
}

var (
	realCrowd  = crowd{now: rt.Now}
	timerCrowd = crowd{now: ticker.GoTimers.Now}
)

// crowdOf returns nil for a simulated clock, whose streams do not depend on each other.
func crowdOf(p *Pacer) *crowd {
	switch {
	case p.kernel:
		return &realCrowd
	case p.clock == ticker.GoTimers:
		return &timerCrowd
	}
	return nil
}

// note adds a piece that is worth so much time at its stream's rate.
func (c *crowd) note(worth time.Duration) {
	if c != nil && worth > 0 {
		c.moved.Add(int64(worth))
	}
}

// round returns how long a round lasts now. It takes a census if two have passed since the last.
func (c *crowd) round() time.Duration {
	if c == nil {
		return shortestRound
	}
	round := shortestRound + time.Duration(c.extra.Load())
	if round == shortestRound && c.moved.Load() <= fewStreams*int64(shortestCensus) {
		return round // no census could find a crowd, so spare the clock
	}
	since := c.since.Load()
	now := int64(c.now())
	elapsed := now - since // negative in a new testing/synctest bubble
	tooSoon := elapsed >= 0 && elapsed < int64(max(2*round, shortestCensus))
	if tooSoon || !c.since.CompareAndSwap(since, now) {
		return round
	}
	round = roundFor(c.moved.Swap(0) / elapsed)
	c.extra.Store(int64(round - shortestRound))
	return round
}

// roundFor returns how long a round lasts for a number of streams.
func roundFor(streams int64) time.Duration {
	return min(shortestRound+time.Duration(max(streams-fewStreams, 0))*roundPerStream, longestRound)
}
