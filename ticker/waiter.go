package ticker

import (
	"errors"
	"fmt"

	"github.com/takt/takt/internal/procs"
	"github.com/takt/takt/internal/wait"
	"github.com/takt/takt/rt"
)

// A waiter blocks a running loop until a time on its clock.
type waiter interface {
	// Wait blocks until due at the latest, and returns the time on the loop's clock. It may return earlier.
	Wait(due rt.Time) rt.Time
	waker
	Close() error
}

// A waker makes a loop check its context and its inbox.
type waker interface {
	// Wake ends the current wait, or else the next, and never blocks.
	Wake()
}

// open returns the waiter for the loop's clock, and prepares l.watches. On a kernel clock, it also applies
// l.Thread to the calling thread.
func (l *Loop) open() (waiter, error) {
	if l.Spin < 0 && l.Spin != SpinAuto {
		return nil, fmt.Errorf("the spin %v is negative", l.Spin)
	}
	switch c := l.clock().(type) {
	case kernelClock:
		return l.openThread(rt.Clock(c))
	case *SimClock:
		m := c.join(l)
		l.useVirtualPoller(&m.poller)
		return m, nil
	default:
		w := clockWaiter{c, make(chan struct{}, 1)}
		if c != Clock(GoTimers) {
			return w, nil
		}
		p := new(virtualPoller)
		l.useVirtualPoller(p)
		return &bubbleWaiter{clockWaiter: w, poller: p, idleSince: c.Now()}, nil
	}
}

// onBubbleTime reports whether the loop runs on the time of the caller's testing/synctest bubble.
func (l *Loop) onBubbleTime() bool { return l.clock() == Clock(GoTimers) && wait.InBubble() }

// useVirtualPoller makes the loop watch its descriptors through p, as it must on virtual time.
func (l *Loop) useVirtualPoller(p *virtualPoller) {
	l.watches = watchSet{poller: p, byID: map[int32]*Handle{}, polledAt: int64(l.Now())}
}

// A threadWaiter waits on a kernel clock, on a thread of its own.
type threadWaiter struct {
	*wait.Waiter
	undo     func() error // restores the thread's settings
	releaseP func()       // gives back the P (of GOMAXPROCS) that was added for the loop
}

func (l *Loop) openThread(clock rt.Clock) (waiter, error) {
	thread := l.Thread
	thread.Exclusive = thread.Exclusive || thread.Priority > 0
	// Add the P first: changing the number of Ps stops the world, which a real-time thread should not wait for.
	releaseP := procs.AddForLoop()
	undo, err := rt.LockThread(thread)
	if err != nil {
		releaseP()
		return nil, err
	}
	w, err := wait.NewWaiter(clock, int64(l.Spin))
	if err != nil {
		defer releaseP()
		return nil, errors.Join(err, undo())
	}
	l.watches = watchSet{poller: kernelPoller{w}, byID: map[int32]*Handle{}}
	return threadWaiter{w, undo, releaseP}, nil
}

func (w threadWaiter) Close() error {
	defer w.releaseP()
	return errors.Join(w.undo(), w.Waiter.Close())
}

// A clockWaiter waits through the Clock interface.
type clockWaiter struct {
	clock  Clock
	wakeup chan struct{}
}

func (w clockWaiter) Wait(due rt.Time) rt.Time {
	w.clock.SleepUntil(due, w.wakeup)
	return w.clock.Now()
}

func (w clockWaiter) Wake() {
	select {
	case w.wakeup <- struct{}{}:
	default:
	}
}

func (clockWaiter) Close() error { return nil }
