package method

import (
	"time"

	"github.com/takt/takt/internal/measure/sample"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// A goCycle is the common part of the samplers that run ordinary Go code: those of Callback, Isolated and Ticker. It does each
// cycle's work, and pushes the cycle's sample.
type goCycle struct {
	periodic
	guard  wait.Guard // forces a real-time thread to sleep if it holds its CPU too long
	rested bool       // guard has forced a sleep since the last sample
}

// serve does the work of the cycle s, if there is any, and pushes s. held is how long Go's runtime delayed the thread after it woke.
func (g *goCycle) serve(s sample.Sample, held time.Duration) {
	s.Work = sample.None
	if g.work != nil {
		g.work.Begin(&s)
		for g.work.Continue(&s) {
			s.Paused += g.rest()
		}
		s.MarkOverrun(g.grid.At(g.grid.Last(s.Due)+1) - s.Due)
	}
	if !g.check.Unchanged(&s) {
		g.rest()
		return
	}
	s.Rested = g.rested
	g.rested = false
	g.checkBreak(&s)
	if g.observer != nil {
		g.observer.Observe(&s)
	}
	s.Held = sample.Coarsen(int64(held))
	s.Blocked = false // Go's runtime also blocks the thread, so an extra context switch proves nothing
	g.spec.Ring.Push(&s)
	g.rest()
}

func (t *Thread) checkBreak(s *sample.Sample) {
	if t.process.BreakTrigger != nil {
		t.process.BreakTrigger.Check(s, t.spec.ID)
	}
}

// rest forces a real-time thread to sleep if the guard finds that it has held its CPU too long. It returns the ns slept.
func (g *goCycle) rest() int64 {
	if !g.settings.Policy.RealTime() {
		return 0
	}
	now := rt.Now()
	until := g.guard.Rest(int64(now))
	if until == 0 {
		return 0
	}
	g.rested = rt.Monotonic.SleepUntil(rt.Time(until)) == nil
	return int64(rt.Now() - now)
}
