package method

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
	"github.com/takt/takt/ticker"
)

// Callback measures a ticker.Loop.
var Callback = &Method{
	Name:      "callback",
	Deadlines: result.DeadlinesAligned,
	RunsGo:    true,
	choose:    lastCPU,
	newSampler: func(t *Thread) (sampler, error) {
		return newCallback(t, &ticker.Loop{Spin: t.spec.Spin, Thread: t.spec.Config}), nil
	},
}

// A callback is the [sampler] of Callback. The child process of Isolated uses it too.
type callback struct {
	goCycle
	loop *ticker.Loop
	woke rt.Time // the loop's latest wake-up

	// In an isolated job (a separate process), these hooks report to the parent what the thread has just done.
	afterSetup, afterCycle, afterSampling func() error
}

func newCallback(t *Thread, loop *ticker.Loop) *callback {
	noop := func() error { return nil }
	return &callback{
		goCycle: goCycle{periodic: periodic{t}}, loop: loop,
		afterSetup: noop, afterCycle: noop, afterSampling: noop,
	}
}

func (c *callback) run() error {
	if err := c.schedule(); err != nil {
		return err
	}
	return c.loop.Run(context.Background())
}

// schedule adds two tasks to the loop: a one-shot call of c.first, and the periodic c.cycle.
func (c *callback) schedule() error {
	_, errFirst := c.loop.At(0, c.first)
	_, errAdd := c.loop.Add(ticker.Task{Rate: c.Rate(), Phase: c.spec.Phase, Do: c.cycle})
	return errors.Join(errFirst, errAdd)
}

// first is the loop's first call. It completes the thread's setup.
func (c *callback) first(ticker.Tick) error {
	c.observe()
	if err := c.finishSetup(); err != nil {
		return err
	}
	return c.afterSetup()
}

// cycle is the loop's periodic call. It turns the tick k into a sample.
func (c *callback) cycle(k ticker.Tick) error {
	s := sample.Sample{Due: int64(k.Due), Start: int64(k.Start), Late: int64(k.Late), Missed: k.Missed, Wake: sample.None}
	var held time.Duration // how long Go's runtime delayed the thread after it woke
	if k.Woke != c.woke {
		c.woke = k.Woke
		held = min(k.Start.Sub(k.Woke), k.Late)
		// The target time of the loop's sleep is known only if the loop does not busy-wait: it is then the oldest unserved deadline.
		oldest := k.Start.Add(-k.Late)
		if c.loop.Spin == 0 && k.Woke >= oldest {
			s.Wake = int64(k.Woke - oldest)
		}
	}
	c.serve(s, held)
	return c.afterCycle()
}

// stop queues a call of c.last. Unlike a cancellation, the call runs after any overdue tick.
func (c *callback) stop() {
	_, _ = c.loop.At(c.loop.Now(), c.last) // fails only if the loop has ended
}

// last is the loop's last call. It ends the sampling and stops the loop.
func (c *callback) last(ticker.Tick) error {
	c.finishSampling()
	return cmp.Or(c.afterSampling(), ticker.Stop)
}
