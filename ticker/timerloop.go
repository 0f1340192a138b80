package ticker

import (
	"context"
	"sync"
	"time"

	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// A timerLoop serves the one task of Ticks or Chan. It waits on a wait.Timer, and has no thread of its own.
//
// A program may have a timerLoop for each of 100,000 clients, and then cache misses are most of the cost.
// So a timerLoop is one allocation, and the fields that a tick touches come first.
type timerLoop struct {
	timer         wait.Timer
	ctx           context.Context
	clock         Clock
	slack         time.Duration // how late the timer may fire without a deadline being missed
	stopAfterFunc func() bool   // stops ctx from waking the timer; nil once the loop has ended

	// These are only for Chan.
	mu    sync.Mutex // serialises the calls of sendTick
	ticks chan Tick

	handle Handle // the handle of the one task
	loop   Loop   // never run; it only receives and applies the handle's changes
}

// start schedules a task at rate r, until ctx ends. Call timer.Init first.
func (l *timerLoop) start(ctx context.Context, r Rate) {
	l.ctx = ctx
	l.clock = l.loop.clock()
	l.handle.periodic = true
	l.handle.task = newTask(Task{Rate: r})
	_, _ = l.loop.add(&l.handle) // the loop has not ended
	l.applyChanges()
	l.loop.waker.Store(new(waker(&l.timer)))
	l.stopAfterFunc = context.AfterFunc(ctx, l.timer.Wake)
}

// applyChanges applies the changes made through the handle, and reports whether the task still exists.
func (l *timerLoop) applyChanges() bool {
	_ = l.loop.applyChanges(int64(l.clock.Now())) // only a watch can fail
	newest := l.handle.pending.rate
	if newest.N == 0 {
		newest = l.handle.gridRate()
	}
	l.slack = newest.Offset(1) / 3 * 2
	return len(l.loop.queue) > 0
}

// active applies any changes, and reports whether neither the task nor the context has ended.
func (l *timerLoop) active() bool {
	return (!l.timer.Woken() || l.applyChanges()) && l.ctx.Err() == nil
}

// serve reports whether a tick is due at now, and if so fills in tick.
func (l *timerLoop) serve(now rt.Time, tick *Tick) bool {
	h := &l.handle
	if int64(now) < h.due {
		return false
	}
	tick.Handle = h
	h.serve(int64(now), tick)
	h.publishDue()
	return true
}

// setTimer sets the timer for the task's next deadline, and returns the timer's channel.
func (l *timerLoop) setTimer(now rt.Time) <-chan time.Time {
	return l.timer.Set(int64(now), l.handle.due, l.slack)
}

func (l *timerLoop) end() {
	l.stopAfterFunc()
	l.stopAfterFunc = nil
	l.timer.Stop()
	l.loop.end()
}

// yieldTicks is the loop of Ticks. It passes each tick to yield, until yield returns false, or the task or the context ends.
func (l *timerLoop) yieldTicks(yield func(Tick, error) bool) {
	defer l.end()
	var tick Tick
	for slept := true; l.active(); {
		now := l.clock.Now()
		if slept {
			tick.Woke = now
		}
		slept = !l.serve(now, &tick)
		if slept {
			<-l.setTimer(now)
			l.timer.Clear()
		} else if !yield(tick, nil) {
			return
		}
	}
}

// sendTick is one pass of the loop of Chan. The timer calls it, so Chan needs no goroutine between ticks.
func (l *timerLoop) sendTick() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopAfterFunc == nil {
		return
	}
	l.timer.Clear()
	if !l.active() {
		l.end()
		return
	}
	now := l.clock.Now()
	tick := Tick{Woke: now}
	if l.serve(now, &tick) {
		sendNewest(l.ticks, tick)
	}
	l.setTimer(now)
}
