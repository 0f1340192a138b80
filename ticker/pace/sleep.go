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
	// minCoarseMakeUp covers coarseSleep and the timer's lateness. With a smaller MakeUp, every sleep would lower the rate.
	minCoarseMakeUp = 2 * coarseSleep
	// minTimerMakeUp is the smallest MakeUp with which a pacer that is not Coarse may be moved to Go's timers.
	minTimerMakeUp = int64(10 * time.Millisecond)
	// fewPacers is the number of busy pacers that isAmongFew always counts as few. From about twice that number, isAmongFew reports false.
	fewPacers = 16
)

// A sleepPlan says how a waiter is to sleep.
type sleepPlan struct {
	pacer      *Pacer
	noWakeup   bool  // as in waitEntry
	first      bool  // the waiter is first in the queue, so it waits for a time and not for other waiters
	precise    bool  // the end of the sleep blocks a thread, instead of using Go's timers
	now, until int64 // on the pacer's clock
}

// planSleep returns how e's waiter is to sleep at e's pacer. The caller holds that pacer's mutex.
func (e *waitEntry) planSleep() sleepPlan {
	p := e.pacer
	r := e.waiter.request
	plan := sleepPlan{pacer: p, noWakeup: e.noWakeup, first: e.isFirst(), now: e.now, until: grid.Never}
	if plan.first && !p.paused {
		plan.until = p.bucket.due(0, r.n)
		manyStreams := r.interval > minInterval
		plan.precise = p.kernelClock && (p.needsPrecision(r.n) || (!p.coarse && !manyStreams && p.isAmongFew()))
	}
	return plan
}

// needsPrecision reports whether p has a Spin, or would fall below its rate on Go's timers with calls of n.
func (p *Pacer) needsPrecision(n int64) bool {
	b := &p.bucket
	minSlack := minTimerMakeUp
	if p.coarse {
		minSlack = int64(minCoarseMakeUp)
	}
	slack := grid.Add(b.maxLag(), int64(b.rate.Offset(max(b.burst-n, 0)))) // how late a call can be at no cost
	costsLittle := b.burst > 0 && b.rate.Offset(n) >= 100*coarseSleep
	return p.tail != nil || (slack < minSlack && !costsLittle)
}

// sleepCount counts the pacers that have slept. A pacer that sleeps again is counted again only once
// fewPacers others have been counted since.
var sleepCount atomic.Uint32

func initialSleepSeq() uint32 { return sleepCount.Load() - fewPacers }

// isAmongFew records that p is going to sleep, and reports whether few other pacers have slept since p last did. Among
// many pacers, precise sleeps cost three times the CPU time of Go's timers, and are no more punctual.
func (p *Pacer) isAmongFew() bool {
	between := sleepCount.Load() - p.sleepSeq
	if between >= fewPacers {
		p.sleepSeq = sleepCount.Add(1)
	}
	return between < 2*fewPacers
}

// A sleeper has what one goroutine needs to sleep.
type sleeper struct {
	wakeup       chan struct{}
	timer        *time.Timer // nil until it is needed
	shortSleeper wait.ShortSleeper
}

func newSleeper() sleeper { return sleeper{wakeup: make(chan struct{}, 1)} }

// wake ends the current sleep or the next one. It cannot end a precise sleep.
func (s *sleeper) wake() { notify(s.wakeup) }

// sleep returns at about the planned time, or earlier.
func (s *sleeper) sleep(ctx context.Context, plan sleepPlan) {
	p := plan.pacer
	left := time.Duration(grid.Sub(plan.until, plan.now))
	switch {
	case plan.noWakeup:
		_ = rt.Monotonic.SleepUntil(rt.Now().Add(min(left, wait.ShortSleepLead))) // this clock cannot fail
	case !p.kernelClock && plan.first:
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
		left = min(left, time.Second) // to notice a step of the clock, or a suspend
	}
	switch {
	case !plan.precise && p.coarse:
		left = max(left, coarseSleep)
	case !plan.precise:
	case left > wait.ShortSleepLead:
		left -= wait.ShortSleepLead + left/128 // the kernel lets a long wait in epoll run over by up to 0.5%
	case s.sleepPrecisely(p, due):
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

// await blocks until the sleeper is woken, ctx ends or timeout fires. It reports whether timeout fired.
func (s *sleeper) await(ctx context.Context, timeout <-chan time.Time) bool {
	select {
	case <-timeout:
		return true
	case <-s.wakeup:
	case <-ctx.Done():
	}
	return false
}

// sleepPrecisely blocks the thread until due. It returns false at once if too many threads are blocked
// that way already. It works on a copy of p.tail, the state of the final busy-wait. The copy is needed
// because two callers can be here at once, if a caller that arrived earlier has since joined p's queue.
func (s *sleeper) sleepPrecisely(p *Pacer, due rt.Time) bool {
	if p.tail == nil {
		s.shortSleeper.Tail = wait.Tail{}
		return s.shortSleeper.SleepUntil(int64(due))
	}
	p.mu.Lock()
	s.shortSleeper.Tail = *p.tail
	p.mu.Unlock()
	slept := s.shortSleeper.SleepUntil(int64(due))
	p.mu.Lock()
	*p.tail = s.shortSleeper.Tail
	p.mu.Unlock()
	return slept
}
