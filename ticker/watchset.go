package ticker

import (
	"fmt"

	"github.com/takt/takt/rt"
)

// A watchSet holds a running loop's watched descriptors. A readable descriptor joins the queue like a single call.
type watchSet struct {
	poller   inputPoller // nil on a clock that cannot watch
	byID     map[int32]*Handle
	polledAt int64 // the time of the previous poll
}

// An inputPoller finds the descriptors that have input. There is one kind for the kernel's clocks, and one for virtual time.
type inputPoller interface {
	add(h *Handle) error
	remove(h *Handle)
	// afterCall queues the watches whose input arrived while the loop was busy, and returns the time.
	afterCall(l *Loop, now int64) int64
	// afterWait queues the watches that a wait found ready. at is the wait's result, and woke is when the loop woke.
	afterWait(l *Loop, at rt.Time) (woke rt.Time)
	// served is called after h's turn, and reports whether to go on watching. wasOpen is whether the descriptor was open before.
	served(h *Handle, wasOpen bool) bool
}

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
