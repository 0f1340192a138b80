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

// SpinAuto is a value for [Loop.Spin] that adapts the spin to the measured wake-up latency. The loop spins no longer than needed,
// and leaves at least a fifth of the time for sleep, so that the kernel never throttles the thread.
const SpinAuto time.Duration = wait.SpinAuto

// ErrRunning is returned by Run if the loop is already running.
var ErrRunning = errors.New("ticker: the loop is already running")

// A Loop runs tasks on one thread. The zero value works and needs no privilege.
// Set the fields before calling any method. A Loop runs once.
type Loop struct {
	// Spin is how long before each deadline the thread stops sleeping and
	// busy-waits instead: 0, a fixed duration, or SpinAuto.
	Spin time.Duration
	// Thread holds the settings of the loop's thread. A real-time priority implies Thread.Exclusive.
	Thread rt.Config
	// Clock is the loop's clock; nil is Monotonic, or GoTimers inside a testing/synctest
	// bubble. Spin and Thread apply only on the kernel's clocks.
	Clock Clock

	chooseClock  sync.Once
	defaultClock Clock // the clock to use if Clock is nil; chooseClock sets it

	state        atomic.Int32           // idle, running or ended
	added        atomic.Uint64          // how many tasks have been added, which numbers them
	inbox        atomic.Pointer[Handle] // the newest of the handles that have changes to apply: see inbox.go
	waker        atomic.Pointer[waker]  // interrupts the loop's wait; nil until the loop runs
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

// Run calls do at rate r, on a zero [Loop]. It ends as [Loop.Run] does, and also returns nil if do removes its own task.
func Run(ctx context.Context, r Rate, do func(Tick) error) error {
	return new(Loop).runTask(ctx, Task{Rate: r, Do: do})
}

// runTask adds t, and runs the loop. It also stops the loop if t has been removed when one of t's calls returns.
func (l *Loop) runTask(ctx context.Context, t Task) error {
	if err := t.validate(); err != nil {
		return err
	}
	if l.state.Load() == running {
		return ErrRunning // return before Add, or the running loop could call t.Do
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

// Add schedules t, before Run or during it, and returns the task's handle. The task's first deadline is the first that has not
// passed when the loop starts the task. Tasks that are due together run in the order in which they were added. Among overdue
// tasks, the one that has waited longest for its turn runs first, so a task with a backlog cannot starve the others.
func (l *Loop) Add(t Task) (*Handle, error) {
	if err := t.validate(); err != nil {
		return nil, err
	}
	return l.add(&Handle{periodic: true, task: newTask(t)})
}

// add attaches h, a task of any kind, to the loop, and posts it to the inbox. It returns h, or ErrEnded.
func (l *Loop) add(h *Handle) (*Handle, error) {
	if l.state.Load() == ended {
		return nil, ErrEnded
	}
	if sim, ok := l.clock().(*SimClock); ok {
		sim.join(l) // so that the clock stands still until Run begins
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

// Run serves the tasks on the calling goroutine, locked to its thread, until ctx ends or a callback returns an error. It
// returns ctx.Err() or that error. It always restores the thread's settings, even after a panic. If the loop has no task, Run
// waits for a task to be added.
//
// The thread is locked on virtual time too. Go ends the process if a callback calls the next
// function of an [iter.Pull] that was made outside the loop's callbacks.
//
// If the kernel refuses a setting, no callback has run and Run may be tried
// again with another Thread.
func (l *Loop) Run(ctx context.Context) (err error) {
	_, onKernelClock := l.clock().(kernelClock)
	if onKernelClock && wait.InBubble() {
		return errBubble
	}
	if !l.state.CompareAndSwap(idle, running) {
		if l.state.Load() == ended {
			return ErrEnded
		}
		return ErrRunning
	}
	// Lock the thread on virtual time too, so that a test fails if it does something that Go forbids on a locked thread.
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

// call serves the task on top of the queue, which is due, and fills in tick for the call. stays reports whether the task is still
// on top of the queue; the caller must then requeue it.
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
