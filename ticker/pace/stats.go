package pace

import (
	"math"
	"time"

	"github.com/takt/takt/internal/bucket"
	"github.com/takt/takt/ticker/pace/internal/send"
)

// Stats count what became of a Queue's messages. Each message that the queue accepted is in exactly
// one of Sent, Dropped, Failed, Withdrawn and Unsent.
type Stats struct {
	Sent      int64 // messages written in full
	Dropped   int64 // messages not written, because they were later than MaxLate
	Failed    int64 // datagrams that the kernel refused: too long, or with no route
	Withdrawn int64 // messages removed by [Stream.Withdraw]
	Unsent    int64 // messages that are still queued or, once the queue has ended, were abandoned

	Bytes      int64 // bytes written, including those of a message that was cut off
	QueuedLate int64 // messages that were already due when they were queued: queue them further ahead
	Early      int64 // messages sent before they were due, as Batch allows; their lateness counts as 0
	Bounced    int64 // errors from a connected UDP socket that say that an earlier datagram found no receiver

	// The lateness of the sent messages, from the due time until the write returned. The percentiles are up to 3.2% too high.
	LateMean, LateP50, LateP99, LateMax time.Duration
}

// lateLayout gives the histogram of lateness 32 buckets in each doubling.
const lateLayout = bucket.Layout(6)

// A statsCollector computes Stats from finished messages.
type statsCollector struct {
	Stats
	lateSum      float64                                      // the total lateness of the sent messages, in nanoseconds
	buckets      [(65 - lateLayout) << (lateLayout - 1)]int64 // the histogram of lateness; long enough for any int64
	firstFailure error                                        // the errno of the first datagram that the kernel refused
}

func (c *statsCollector) add(m *send.Message) {
	c.Bytes += int64(m.Written)
	c.Bounced += int64(m.Bounces)
	switch m.Outcome {
	case send.Expired:
		c.Dropped++
	case send.Failed:
		c.Failed++
		if c.firstFailure == nil {
			c.firstFailure = m.Errno
		}
	case send.Sent:
		c.Sent++
		if m.Late < 0 {
			c.Early++
		}
		late := max(m.Late, 0)
		c.lateSum += float64(late)
		c.LateMax = max(c.LateMax, time.Duration(late))
		c.buckets[lateLayout.Index(late)]++
	}
}

func (c *statsCollector) snapshot() Stats {
	s := c.Stats
	if s.Sent > 0 {
		s.LateMean = time.Duration(math.Ceil(c.lateSum / float64(s.Sent)))
		s.LateP50 = c.percentile(50)
		s.LateP99 = c.percentile(99)
	}
	return s
}

// percentile returns the pth percentile of lateness: the upper bound of its bucket, but at most LateMax.
func (c *statsCollector) percentile(p int64) time.Duration {
	i := 0
	for left := (c.Sent*p + 99) / 100; left > c.buckets[i]; i++ {
		left -= c.buckets[i]
	}
	return min(time.Duration(lateLayout.High(i)), c.LateMax)
}
