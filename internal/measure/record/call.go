package record

import (
	"sync/atomic"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/ticker"
)

// A newestCall is the call under way, or else the last one. calls is written last.
type newestCall struct {
	calls, from, late, own, missed atomic.Int64
}

// enter records a call that begins at the time from, on the recorder's clock, so that a snapshot sees the call even if it never returns.
func (c *newestCall) enter(k *ticker.Tick, from int64) {
	c.from.Store(from)
	c.late.Store(int64(k.Late))
	c.own.Store(int64(k.Start.Sub(k.Due)))
	c.missed.Store(k.Missed)
	c.calls.Add(1)
}

// sample describes the call, as if it ended at now.
func (c *newestCall) sample(now int64, rate ticker.Rate) sample.Sample {
	from, own := c.from.Load(), c.own.Load()
	s := sample.Sample{
		Due:    grid.Sub(from, own),
		Start:  from,
		Late:   c.late.Load(),
		Missed: c.missed.Load(),
		Wake:   sample.None,
		Work:   max(grid.Sub(now, from), 0),
	}
	s.MarkOverrun(int64(rate.Offset(1)))
	return s
}
