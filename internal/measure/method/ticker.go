package method

import (
	"errors"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/result"
	"github.com/takt/takt/rt"
)

// Ticker measures a time.Ticker.
var Ticker = &Method{
	Name:      "ticker",
	Deadlines: result.DeadlinesPeriodic,
	Ordinary:  true,
	RunsGo:    true,
	check: func(c Cycle) error {
		if c.Spin != 0 {
			return errors.New("method ticker cannot spin: a time.Ticker has no tail")
		}
		return nil
	},
	choose: func(c CPUCandidates) rt.CPUSet {
		if !c.RealTime && !c.Isolated {
			return nil // an unpinned goroutine, as in an ordinary program
		}
		return c.Last()
	},
	newSampler: func(t *Thread) (sampler, error) {
		t.grid = grid.Grid{N: 1, Per: t.grid.At(1)} // a time.Ticker's period is a whole number of nanoseconds
		return &timeTicker{goCycle: goCycle{periodic: periodic{t}}, quit: make(chan struct{})}, nil
	},
}

// A timeTicker is the [sampler] of Ticker.
type timeTicker struct {
	goCycle
	quit chan struct{}
}

func (t *timeTicker) run() (err error) {
	if t.Pinned() {
		undo, errLock := rt.LockThread(t.spec.Config)
		if errLock != nil {
			return errLock
		}
		defer func() {
			t.finishSampling()
			err = errors.Join(err, undo())
		}()
	}
	// A Ticker counts from its creation. Reading the clock before that can only overstate the latency.
	t.grid.Phase = int64(rt.Now())
	ticks := time.NewTicker(time.Duration(t.grid.Per))
	defer ticks.Stop()
	t.observe()
	if err := t.finishSetup(); err != nil {
		return err
	}
	for next, last := int64(1), false; !last; {
		select {
		case <-ticks.C:
		case <-t.quit:
			last = true
		}
		now := int64(rt.Now())
		k := t.grid.Last(now)
		if k >= next {
			t.serve(sample.Sample{Due: t.grid.At(k), Start: now, Late: now - t.grid.At(next), Missed: k - next, Wake: sample.None}, 0)
			next = k + 1
		}
	}
	return nil
}

func (t *timeTicker) stop() { close(t.quit) }
