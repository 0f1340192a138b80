package ticker

import (
	"fmt"

	"github.com/takt/takt/rt"
)

// A watchSet holds a running loop's watches, which are the tasks from Loop.Watch. When a watch's descriptor is readable, the watch
// joins the loop's queue for one call.
type watchSet struct {
	poller   inputPoller       // nil on a clock on which Watch is not supported
	byID     map[int32]*Handle // the watches, by wait.Watch.ID
	polledAt int64             // the time of the previous poll, on the loop's clock
}

// An inputPoller finds the descriptors that have input. There is one kind for the kernel's clocks, and one for virtual time.
type inputPoller interface {
	add(h *Handle) error
	remove(h *Handle)
	// afterCall queues the watches whose input arrived while the loop was busy. It returns now, or a later reading of the clock.
	afterCall(l *Loop, now int64) int64
	// afterWait queues the watches that a wait found ready. at is the wait's result, and woke is when the loop woke.
	afterWait(l *Loop, at rt.Time) (woke rt.Time)
	// served is called after the loop has taken h from the queue and made any call. It reports whether to go on watching h.
	// wasOpen is whether the descriptor was open before the call.
	served(h *Handle, wasOpen bool) bool
}

// startWatch starts to watch h's descriptor, in place of any earlier watch of it. It does nothing if the descriptor is closed.
func (l *Loop) startWatch(h *Handle) error {
	open, _ := h.watch.Inspect()
	if !open {
		return nil
	}
	old := l.watches.byID[h.watch.ID()]
	if old != nil {
		l.drop(old)
	}
	l.watches.byID[h.watch.ID()] = h
	if err := l.watches.poller.add(h); err != nil {
		return fmt.Errorf("ticker: watch: %w", err)
	}
	return nil
}

// drop takes a task of any kind out of the loop.
func (l *Loop) drop(h *Handle) {
	h.removed.Store(true)
	l.queue.remove(h)
	h.notifyEnded()
	if h.watch == nil || l.watches.byID[h.watch.ID()] != h {
		return
	}
	delete(l.watches.byID, h.watch.ID())
	l.watches.poller.remove(h)
}

// queueWatch queues h. at is when h's input was found, and becomes the call's Tick.Due.
// The input may be as old as the previous poll, so the time of that poll sets h's place in the queue.
func (l *Loop) queueWatch(h *Handle, at rt.Time) {
	h.due = min(l.watches.polledAt, int64(at))
	l.queue.place(h, h.due)
	h.due = int64(at)
}

// callWatch takes h out of the queue, and calls its callback if the descriptor is still readable. It drops h if the descriptor is
// closed, and returns the callback's error.
func (l *Loop) callWatch(h *Handle, tick *Tick) (err error) {
	l.queue.remove(h)
	open, readable := h.watch.Inspect()
	if readable {
		h.serve(max(int64(l.Now()), h.due), tick)
		err = h.do(*tick)
	}
	if !l.watches.poller.served(h, open) {
		l.drop(h)
	}
	return err
}
