package record

import (
	"sync/atomic"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/ticker"
)

// A newestCall describes the callback's call that is under way or, between calls, the last call. Its fields are atomic, so that a
// snapshot can read them during the call.
type newestCall struct {
	calls    atomic.Int64 // how many calls have begun; written after the other fields
	start    atomic.Int64 // when the call began, in ns on the clock that times the task
	late     atomic.Int64 // the call's Tick.Late, in ns
	sinceDue atomic.Int64 // from the call's own deadline to its start, in ns
	missed   atomic.Int64 // the deadlines skipped just before the call
}

// enter records that the call k begins at the time start. A snapshot then sees the call even if it never returns.
func (c *newestCall) enter(k *ticker.Tick, start int64) {
	c.start.Store(start)
	c.late.Store(int64(k.Late))
	c.sinceDue.Store(int64(k.Start.Sub(k.Due)))
	c.missed.Store(k.Missed)
	c.calls.Add(1)
}

// sample returns the call's sample, as if the call ended at now. rate is the task's rate, which decides whether the call overran.
func (c *newestCall) sample(now int64, rate ticker.Rate) sample.Sample {
	start, sinceDue := c.start.Load(), c.sinceDue.Load()
	s := sample.Sample{
		Due:    grid.Sub(start, sinceDue),
		Start:  start,
		Late:   c.late.Load(),
		Missed: c.missed.Load(),
		Wake:   sample.None,
		Work:   max(grid.Sub(now, start), 0),
	}
	s.MarkOverrun(int64(rate.Offset(1)))
	return s
}
