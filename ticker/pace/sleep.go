package pace

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

const (
	// coarseSleep is a Coarse pacer's shortest sleep. Go's timers are no finer in an idle program.
	coarseSleep = time.Millisecond
	// minCoarseMakeUp covers that sleep and the timer's lateness. With less, every sleep would cost rate.
	minCoarseMakeUp = 2 * coarseSleep
	// minCrowdMakeUp is the least MakeUp with which a pacer is put on Go's timers without having asked for it.
	minCrowdMakeUp = int64(10 * time.Millisecond)
	// fewPacers is how many pacers can be at work before they are a crowd.
	fewPacers = 16
)

// A sleepPlan says how a waiter is to sleep.
type sleepPlan struct {
	pacer      *Pacer
	polled     bool
	first      bool  // it waits for the time, and not for those ahead of it
	precise    bool  // the last stretch is a nap, and not on Go's timers
	now, until int64 // on the pacer's clock
}

// planSleep needs the pacer's mutex.
func (at *place) planSleep() sleepPlan {
	p := at.pacer
	r := at.waiter.request
	plan := sleepPlan{pacer: p, polled: at.polled, first: at.isFirst(), now: at.now, until: grid.Never}
	if plan.first && !p.paused {
		plan.until = p.ledger.due(0, r.n)
		crowdOfStreams := r.round > shortestRound
		plan.precise = p.kernel && (p.needsPrecision(r.n) || (!p.coarse && !crowdOfStreams && p.isAmongFew()))
	}
	return plan
}

// needsPrecision reports whether p was asked to spin, or would lose rate on Go's timers with calls of n.
func (p *Pacer) needsPrecision(n int64) bool {
	l := &p.ledger
	enough := minCrowdMakeUp
	if p.coarse {
		enough = int64(minCoarseMakeUp)
	}
	spare := grid.Add(l.maxOwed(), int64(l.rate.Offset(max(l.burst-n, 0)))) // how late a call can be at no cost
	costsLittle := l.burst > 0 && l.rate.Offset(n) >= 100*coarseSleep
	return p.tail != nil || (spare < enough && !costsLittle)
}

// tickets counts the pacers that have slept. One that sleeps again counts again only once fewPacers others have come between.
var tickets atomic.Uint32

func firstTicket() uint32 { return tickets.Load() - fewPacers }

// isAmongFew notes that p is going to sleep, and reports whether few other pacers have since it last did.
// In a crowd, naps cost three times the CPU of Go's timers, and are no more punctual.
func (p *Pacer) isAmongFew() bool {
	between := tickets.Load() - p.ticket
	if between >= fewPacers {
		p.ticket = tickets.Add(1)
	}
	return between < 2*fewPacers
}

// A sleeper has what one goroutine needs to sleep.
type sleeper struct {
	wakeup chan struct{}
	timer  *time.Timer // nil until it is needed
	napper wait.Napper
}

func newSleeper() sleeper { return sleeper{wakeup: make(chan struct{}, 1)} }

// wake ends the current sleep or the next, unless that is a nap.
func (s *sleeper) wake() { nudge(s.wakeup) }

// sleep returns at about the planned time, or earlier.
func (s *sleeper) sleep(ctx context.Context, plan sleepPlan) {
	p := plan.pacer
	left := time.Duration(grid.Sub(plan.until, plan.now))
	switch {
	case plan.polled:
		_ = rt.Monotonic.SleepUntil(rt.Now().Add(min(left, wait.NapLead))) // this clock cannot fail
	case !p.kernel && plan.first:
		defer context.AfterFunc(ctx, s.wake)()
		p.clock.SleepUntil(rt.Time(plan.until), s.wakeup)
	case plan.until == grid.Never:
		s.await(ctx, nil)
	default:
		s.sleepInRealTime(ctx, plan, left)
	}
}

func (s *sleeper) sleepInRealTime(ctx context.Context, plan sleepPlan, left time.Duration) {
	p := plan.pacer
	due := rt.Time(plan.until)
	if !p.monotonic {
		due = rt.Now().Add(left)
		left = min(left, time.Second) // to see steps and suspends
	}
	switch {
	case !plan.precise && p.coarse:
		left = max(left, coarseSleep)
	case !plan.precise:
	case left > wait.NapLead:
		left -= wait.NapLead + left/128 // the kernel lets a long wait in epoll run over by up to 0.5%
	case s.nap(p, due):
		return
	}
	if s.timer == nil {
		s.timer = time.NewTimer(left)
	} else {
		s.timer.Reset(left)
	}
	if !s.await(ctx, s.timer.C) {
		s.timer.Stop()
	}
}

// await blocks until the sleeper is woken, ctx ends or the alarm goes off. It reports whether that was the alarm.
func (s *sleeper) await(ctx context.Context, alarm <-chan time.Time) bool {
	select {
	case <-alarm:
		return true
	case <-s.wakeup:
	case <-ctx.Done():
	}
	return false
}

// nap is wait's Nap, with a copy of p's tail: two callers can nap at once, if an earlier one has come into the line.
func (s *sleeper) nap(p *Pacer, due rt.Time) bool {
	if p.tail == nil {
		s.napper.Tail = wait.Tail{}
		return s.napper.Nap(int64(due))
	}
	p.mu.Lock()
	s.napper.Tail = *p.tail
	p.mu.Unlock()
	napped := s.napper.Nap(int64(due))
	p.mu.Lock()
	*p.tail = s.napper.Tail
	p.mu.Unlock()
	return napped
}
