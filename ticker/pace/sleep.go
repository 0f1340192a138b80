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
	// minCoarseMakeUp is the smallest MakeUp of a Coarse pacer. It covers coarseSleep and the timer's lateness. With a smaller
	// MakeUp, every sleep would lower the rate.
	minCoarseMakeUp = 2 * coarseSleep
	// minTimerMakeUp is how much lateness a pacer that is not Coarse must be able to make up, to sleep on Go's timers at no cost.
	minTimerMakeUp = int64(10 * time.Millisecond)
	// fewPacers is the number of busy pacers up to which isAmongFew always reports true. From about twice that number of busy
	// pacers, it reports false.
	fewPacers = 16
)

// A sleepPlan says until when a [waiter] sleeps, and by what means. It is made while the pacer is locked,
// and used after the unlock.
type sleepPlan struct {
	pacer    *Pacer // the pacer that blocks the waiter
	noWakeup bool   // the pacer cannot wake the waiter, which sleeps in short steps instead: see newWaiter
	first    bool   // the waiter is first in the queue, so it waits for a time and not for other waiters
	precise  bool   // the end of the sleep blocks a thread, instead of using Go's timers
	now      int64  // when the plan was made, on the pacer's clock
	until    int64  // when the waiter is due, on the pacer's clock; grid.Never to sleep until woken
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

// needsPrecision reports whether p needs precise sleeps for calls with a count of n. It does if it has a Spin, or if the lateness
// of Go's timers would make it fall below its rate.
func (p *Pacer) needsPrecision(n int64) bool {
	b := &p.bucket
	minSlack := minTimerMakeUp
	if p.coarse {
		minSlack = int64(minCoarseMakeUp)
	}
	slack := grid.Add(b.maxLag(), int64(b.rate.Offset(max(b.burst-n, 0)))) // how late a call can be without lowering the rate
	costsLittle := b.burst > 0 && b.rate.Offset(n) >= 100*coarseSleep
	return p.tail != nil || (slack < minSlack && !costsLittle)
}

// sleepCount is a process-wide counter from which isAmongFew estimates the number of busy pacers. A pacer increments it before a
// sleep, unless fewer than fewPacers other pacers have incremented it since that pacer last did.
var sleepCount atomic.Uint32

// initialSleepSeq returns the sleepSeq of a new pacer. The value makes the pacer's first sleep increment sleepCount.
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

// A sleeper carries out sleepPlans for one goroutine. It keeps its channel and timer from one sleep to the next.
type sleeper struct {
	wakeup       chan struct{}
	timer        *time.Timer // nil until it is needed
	shortSleeper wait.ShortSleeper
}

func newSleeper() sleeper { return sleeper{wakeup: make(chan struct{}, 1)} }

// wake ends the current sleep or the next one. It cannot end a precise sleep.
func (s *sleeper) wake() { notify(s.wakeup) }

// sleep returns at about plan.until, or earlier. The caller must check again whether it may go.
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

// sleepInRealTime sleeps for about left, which is the time until plan.until, or for less. A long precise sleep takes two calls:
// the first waits on a Go timer until shortly before the due time, and the second blocks the thread.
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

// sleepPrecisely blocks the thread until due, and returns true. It returns false at once if too many threads are
// blocked that way already.
//
// It works on a copy of p.tail, the state of the final busy-wait, because two callers can be here at once. That happens if a
// waiter that called earlier joins p's queue, and so becomes first, while the previous first waiter sleeps.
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
