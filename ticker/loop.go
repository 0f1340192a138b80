package ticker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/takt/takt/internal/grid"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// SpinAuto, as a [Loop.Spin], adapts the spin to the measured wake latency. The loop spins
// no longer than needed, and leaves at least a fifth of the time for sleep, so that the
// kernel never throttles the thread.
const SpinAuto time.Duration = wait.SpinAuto

// ErrRunning is the error of a second, concurrent Run.
var ErrRunning = errors.New("ticker: the loop is already running")

// A Loop runs tasks on one thread. The zero value works and needs no privilege.
// Set the fields before calling any method. A Loop runs once.
type Loop struct {
	// Spin is how long before each deadline the thread stops sleeping and
	// busy-waits instead: 0, a fixed duration, or SpinAuto.
	Spin time.Duration
	// Thread describes the loop's thread. A real-time priority implies Exclusive.
	Thread rt.Config
	// Clock is the loop's clock; nil is Monotonic, or GoTimers inside a testing/synctest
	// bubble. Spin and Thread apply only on the kernel's clocks.
	Clock Clock

	chooseClock  sync.Once
	defaultClock Clock

	state        atomic.Int32
	added        atomic.Uint64
	inbox        atomic.Pointer[Handle]
	waker        atomic.Pointer[waker]
	queue        queue
	watches      watchSet
	spreadGroups spreadGroups
}

// The states of a Loop.
const (
	idle int32 = iota
	running
	ended
)

// Run calls do at rate r, on a zero [Loop]. It also ends, with nil, if do removes its own task.
func Run(ctx context.Context, r Rate, do func(Tick) error) error {
	return new(Loop).runTask(ctx, Task{Rate: r, Do: do})
}

// runTask runs the loop for as long as task t lasts.
func (l *Loop) runTask(ctx context.Context, t Task) error {
	if err := t.validate(); err != nil {
		return err
	}
	if l.state.Load() == running {
		return ErrRunning // before the other Run can call t
	}
	do := t.Do
	t.Do = func(tick Tick) error {
		err := do(tick)
		if err == nil && tick.Handle.Ended() {
			return Stop
		}
		return err
	}
	h, err := l.Add(t)
	if err != nil {
		return err
	}
	err = l.Run(ctx)
	_ = h.Remove() // needed only if the loop did not start, and may be run again
	return err
}

// Now reads the loop's clock.
func (l *Loop) Now() rt.Time { return l.clock().Now() }

func (l *Loop) clock() Clock {
	if l.Clock != nil {
		return l.Clock
	}
	l.chooseClock.Do(func() {
		l.defaultClock = Monotonic
		if wait.InBubble() {
			l.defaultClock = GoTimers
		}
	})
	return l.defaultClock
}

// Add schedules t, before Run or during it. The task's first deadline is the first
// that has not passed when the loop starts the task. Tasks due together run in the
// order added; among overdue tasks, the longest overdue runs first.
func (l *Loop) Add(t Task) (*Handle, error) {
	if err := t.validate(); err != nil {
		return nil, err
	}
	return l.add(&Handle{periodic: true, task: newTask(t)})
}

func (l *Loop) add(h *Handle) (*Handle, error) {
	if l.state.Load() == ended {
		return nil, ErrEnded
	}
	if sim, ok := l.clock().(*SimClock); ok {
		sim.join(l) // so that time waits for a Run that is about to begin
	}
	h.loop = l
	h.order = l.added.Add(1)
	h.publishedDue.Store(grid.Never)
	h.endedAt.Store(grid.Never)
	l.post(h)
	return h, nil
}

func (l *Loop) wake() {
	w := l.waker.Load()
	if w != nil {
		(*w).Wake()
	}
}

// Run serves the tasks on the calling goroutine, locked to its thread, until ctx
// ends or a callback returns an error. It returns ctx.Err() or that error, and
// restores the thread whatever happens, a panic included. If the loop has no task, Run waits for a task to be added.
//
// The thread is locked on virtual time too. Go ends the process if a callback calls the next
// function of an [iter.Pull] that was made outside the loop's callbacks.
//
// If the kernel refuses a setting, no callback has run and Run may be tried
// again with another Thread.
func (l *Loop) Run(ctx context.Context) (err error) {
	_, realTime := l.clock().(kernelClock)
	if realTime && wait.InBubble() {
		return errBubble
	}
	if !l.state.CompareAndSwap(idle, running) {
		if l.state.Load() == ended {
			return ErrEnded
		}
		return ErrRunning
	}
	// This is for virtual time too, so that a test shows what Go forbids on a locked thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w, err := l.open()
	if err != nil {
		l.state.Store(idle)
		return fmt.Errorf("ticker: %w", err)
	}
	defer func() {
		l.end()
		if errClose := w.Close(); errClose != nil {
			err = errors.Join(err, fmt.Errorf("ticker: %w", errClose))
		}
	}()
	l.waker.Store(new(waker(w)))
	defer context.AfterFunc(ctx, w.Wake)()
	return withoutStop(l.serve(ctx, w))
}

// end marks the loop as ended, and drops its tasks.
func (l *Loop) end() {
	l.state.Store(ended)
	l.queue.end(int64(l.Now()))
	l.queue = nil
	l.watches = watchSet{}
}

// serve is the loop. Each pass applies the changes, and then either makes one call or waits.
func (l *Loop) serve(ctx context.Context, w waiter) error {
	clock := l.clock()
	sim, _ := clock.(*SimClock)
	if sim != nil {
		sim.awaitTurn(w)
	}
	tick := Tick{Woke: clock.Now()}
	last := int64(tick.Woke) // the time of the previous pass, to notice a clock that was set back
	served := false          // the previous pass served a periodic task, which is still on top of the queue
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		now := int64(clock.Now())
		if served {
			l.queue.requeue(now)
			served = false
		}
		if len(l.watches.byID) > 0 {
			now = l.watches.poller.afterCall(l, now)
		}
		if now < last {
			l.queue.stepBack(now)
		}
		last = now
		if l.inbox.Load() != nil {
			if err := l.applyChanges(now); err != nil {
				return err
			}
			now = int64(clock.Now())
		}
		due := int64(grid.Never)
		if len(l.queue) > 0 {
			due = l.queue[0].due
		}
		isDue := due <= now && (sim == nil || due <= sim.maxTime.Load())
		if !isDue {
			tick.Woke = w.Wait(rt.Time(due))
			if l.watches.poller != nil {
				tick.Woke = l.watches.poller.afterWait(l, tick.Woke)
			}
			continue
		}
		var err error
		if served, err = l.call(now, &tick); err != nil {
			return err
		}
	}
}

// call serves the task on top of the queue, which is due, and fills in tick for the call. stays
// reports whether the task is still on top of the queue.
func (l *Loop) call(now int64, tick *Tick) (stays bool, err error) {
	h := l.queue[0].h
	tick.Handle = h
	switch {
	case h.removed.Load():
		l.drop(h)
	case h.watch != nil:
		err = l.callWatch(h, tick)
	case h.periodic:
		h.serve(now, tick)
		h.publishDue()
		return true, h.do(*tick)
	default:
		err = l.callSingle(h, now, tick)
	}
	return false, err
}
