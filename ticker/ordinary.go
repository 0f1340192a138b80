package ticker

import (
	"context"
	"sync"
	"time"

	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// An ordinaryLoop serves one task without a thread of its own. A program may have one for each of 100,000 clients,
// and then cache misses are most of the cost. So it is one allocation, and a tick touches only its beginning.
type ordinaryLoop struct {
	timer   wait.Timer
	ctx     context.Context
	clock   Clock
	slack   time.Duration // how late a tick can be woken, and still not cost the next
	release func() bool   // of ctx; nil once the loop has ended

	// These are only for Chan.
	mu    sync.Mutex
	ticks chan Tick

	handle Handle
	loop   Loop // never run; it brings the handle's changes
}

// start schedules the task. The timer must have been prepared.
func (o *ordinaryLoop) start(ctx context.Context, r Rate) {
	o.ctx = ctx
	o.clock = o.loop.clock()
	o.handle.periodic = true
	o.handle.task = newTask(Task{Rate: r})
	_, _ = o.loop.add(&o.handle) // the loop has not ended
	o.applyChanges()
	o.loop.waker.Store(new(waker(&o.timer)))
	o.release = context.AfterFunc(ctx, o.timer.Wake)
}

// applyChanges reports whether the task goes on.
func (o *ordinaryLoop) applyChanges() bool {
	_ = o.loop.collect(int64(o.clock.Now())) // only a watch can fail
	newest := o.handle.waiting.rate
	if newest.N == 0 {
		newest = o.handle.gridRate()
	}
	o.slack = newest.Offset(1) / 3 * 2
	return len(o.loop.queue) > 0
}

// goesOn reports whether the context and the task do.
func (o *ordinaryLoop) goesOn() bool {
	return (!o.timer.Woken() || o.applyChanges()) && o.ctx.Err() == nil
}

// serve fills in the tick, if one is due.
func (o *ordinaryLoop) serve(now rt.Time, tick *Tick) bool {
	h := &o.handle
	if int64(now) < h.due {
		return false
	}
	tick.Handle = h
	h.serve(int64(now), tick)
	h.showDue()
	return true
}

func (o *ordinaryLoop) setTimer(now rt.Time) <-chan time.Time {
	return o.timer.Set(int64(now), o.handle.due, o.slack)
}

func (o *ordinaryLoop) end() {
	o.release()
	o.release = nil
	o.timer.Stop()
	o.loop.end()
}

// yieldTicks is the loop of Ticks.
func (o *ordinaryLoop) yieldTicks(yield func(Tick, error) bool) {
	defer o.end()
	var tick Tick
	for slept := true; o.goesOn(); {
		now := o.clock.Now()
		if slept {
			tick.Woke = now
		}
		slept = !o.serve(now, &tick)
		if slept {
			<-o.setTimer(now)
			o.timer.Clear()
		} else if !yield(tick, nil) {
			return
		}
	}
}

// sendTick is one pass of the loop of Chan. Its timer calls it, so it needs no goroutine between the ticks.
func (o *ordinaryLoop) sendTick() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.release == nil {
		return
	}
	o.timer.Clear()
	if !o.goesOn() {
		o.end()
		return
	}
	now := o.clock.Now()
	tick := Tick{Woke: now}
	if o.serve(now, &tick) {
		replace(o.ticks, tick)
	}
	o.setTimer(now)
}
