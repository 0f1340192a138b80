package pace

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// A paced stream (see flow) moves its bytes in pieces, and every active stream moves one piece in each interval. The interval
// grows with the number of active streams in the process, which bounds the CPU time that they take together.
const (
	minInterval       = time.Millisecond
	fewStreams        = 5                      // with up to this many active streams, the interval is minInterval
	intervalPerStream = 500 * time.Microsecond // added for each further stream; allows about 2,000 small pieces a second in all
	maxInterval       = time.Second            // short enough that no peer thinks the connection is dead
	minSampleTime     = 20 * time.Millisecond  // the shortest time over which a streamCounter measures
)

// A streamCounter estimates the number of active streams on one kind of clock, and derives the interval from that number.
//
// Over a sampling period, it adds up how long each piece takes at its stream's rate. A stream that keeps up with its rate adds one
// second to that sum in each second, and an idle or blocked stream adds nothing. So the sum divided by the length of the sampling
// period is the number of active streams.
type streamCounter struct {
	now           func() rt.Time
	sampleStart   atomic.Int64 // when the current sampling period began
	pieceTime     atomic.Int64 // the time that the pieces since sampleStart take at their streams' rates, in nanoseconds
	extraInterval atomic.Int64 // the interval minus minInterval, in nanoseconds, as of the latest sampling period
}

var (
	kernelClockStreams = streamCounter{now: rt.Now}
	goTimerStreams     = streamCounter{now: ticker.GoTimers.Now}
)

// streamCounterFor returns the counter for p's clock. It returns nil for a simulated clock, whose streams do not depend on each other.
func streamCounterFor(p *Pacer) *streamCounter {
	switch {
	case p.kernelClock:
		return &kernelClockStreams
	case p.clock == ticker.GoTimers:
		return &goTimerStreams
	}
	return nil
}

// addPiece records a piece that takes d at its stream's rate.
func (c *streamCounter) addPiece(d time.Duration) {
	if c != nil && d > 0 {
		c.pieceTime.Add(int64(d))
	}
}

// interval returns the current interval. If the sampling period has lasted for two intervals and for minSampleTime, interval first
// ends that period and computes a new interval from it.
func (c *streamCounter) interval() time.Duration {
	if c == nil {
		return minInterval
	}
	interval := minInterval + time.Duration(c.extraInterval.Load())
	if interval == minInterval && c.pieceTime.Load() <= fewStreams*int64(minSampleTime) {
		return interval // no sample could find more than fewStreams, so do not read the clock
	}
	start := c.sampleStart.Load()
	now := int64(c.now())
	elapsed := now - start // negative in a new testing/synctest bubble
	tooSoon := elapsed >= 0 && elapsed < int64(max(2*interval, minSampleTime))
	if tooSoon || !c.sampleStart.CompareAndSwap(start, now) {
		return interval
	}
	interval = intervalFor(c.pieceTime.Swap(0) / elapsed)
	c.extraInterval.Store(int64(interval - minInterval))
	return interval
}

// intervalFor returns the interval for a number of active streams.
func intervalFor(streams int64) time.Duration {
	return min(minInterval+time.Duration(max(streams-fewStreams, 0))*intervalPerStream, maxInterval)
}
