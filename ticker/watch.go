package ticker

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/rt"
)

// Watch calls do whenever conn, such as an *os.File or a *net.UDPConn, has
// something to read. The loop's own thread notices, and Tick.Due says when, so a
// reply can count from the request and not from when Go got round to a reader.
// What arrives during another call is noticed after that call.
//
// The callback should read once: it is called again while data is left. A hang-up
// gives one call, whose read tells what happened. Closing conn ends the calls,
// and so does a later Watch of it.
// Watch needs Linux and one of the kernel's clocks.
func (l *Loop) Watch(conn syscall.Conn, do func(Tick) error) (*Handle, error) {
	if do == nil {
		return nil, errNoCallback
	}
	if conn == nil {
		return nil, errors.New("ticker: watch: the descriptor is nil")
	}
	if _, ok := l.clock().(kernelClock); !ok {
		return nil, fmt.Errorf("ticker: watch: descriptors keep only the kernel's time: %w", errors.ErrUnsupported)
	}
	watch, err := engine.NewWatch(conn)
	if err != nil {
		return nil, fmt.Errorf("ticker: watch: %w", err)
	}
	return l.add(&Handle{watch: watch, task: task{do: do}})
}

// watches are a running loop's descriptors. A readable one joins the queue like
// a single call that fell due when it was noticed.
type watches struct {
	waiter *engine.Waiter
	byID   map[int32]*Handle
}

func (l *Loop) startWatch(h *Handle) error {
	if open, _ := h.watch.Inspect(); !open {
		return nil
	}
	if old := l.watches.byID[h.watch.ID()]; old != nil {
		l.drop(old)
	}
	l.watches.byID[h.watch.ID()] = h
	if err := l.watches.waiter.Add(h.watch); err != nil {
		return fmt.Errorf("ticker: watch: %w", err)
	}
	return nil
}

// drop takes a task of any kind out of the loop.
func (l *Loop) drop(h *Handle) {
	h.removed.Store(true)
	if l.queue.remove(h); h.watch != nil && l.watches.byID[h.watch.ID()] == h {
		l.watches.waiter.Remove(h.watch)
		delete(l.watches.byID, h.watch.ID())
	}
}

// notice queues the descriptors that the waiter found readable at the given time.
func (l *Loop) notice(at rt.Time) {
	for id := l.watches.waiter.NextReady(); id != 0; id = l.watches.waiter.NextReady() {
		if h := l.watches.byID[id]; h != nil && h.slot == 0 {
			h.due = int64(at)
			l.queue.place(h, h.due)
		}
	}
}

func (l *Loop) callWatch(h *Handle, tick *Tick) (err error) {
	l.queue.remove(h)
	if _, readable := h.watch.Inspect(); readable {
		h.serve(max(int64(l.Now()), h.due), tick)
		err = h.do(*tick)
	}
	if !h.watch.Rearm() {
		l.drop(h)
	}
	return err
}
