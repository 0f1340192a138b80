package pace

import (
	"sync/atomic"
	"time"

	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// Every active stream moves one piece in each interval. The interval grows with the number of active
// streams in the process, which bounds the CPU time that they take together.
const (
	minInterval       = time.Millisecond
	fewStreams        = 5                      // up to this number of streams have minInterval
	intervalPerStream = 500 * time.Microsecond // holds many streams to about 2,000 small pieces a second in all
	maxInterval       = time.Second            // so that no peer takes a connection for dead
	minSampleTime     = 20 * time.Millisecond
)

// A streamCounter estimates the number of active streams on one kind of clock, from the pieces that they move. In one
// second, a stream that keeps up with its rate moves one second's worth of bytes. An idle or blocked stream moves nothing.
type streamCounter struct {
	now           func() rt.Time
	sampleStart   atomic.Int64 // when the current sample began
	pieceTime     atomic.Int64 // the time that the pieces since sampleStart take at their streams' rates, in nanoseconds
	extraInterval atomic.Int64 // the interval minus minInterval, as of the latest sample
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

// interval returns the current interval. It first ends the sample, if the sample has lasted for two intervals and for minSampleTime.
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
