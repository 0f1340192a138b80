package ticker

import (
	"errors"
	"fmt"
	"math"
	"syscall"

	"github.com/takt/takt/internal/engine"
	"github.com/takt/takt/rt"
)

// pollEvery is how often a loop too busy to wait looks at its descriptors, in nanoseconds.
const pollEvery = 20_000

// Watch calls do whenever conn, such as an *os.File or a *net.UDPConn, has
// something to read. The loop's own thread notices, and Tick.Due says when, so a
// reply can count from the request and not from when Go got round to a reader.
// What arrives during another call is noticed after that call.
//
// The callback should read once: it is called again while data is left. A hang-up
// gives one call, whose read tells what happened. Closing conn ends the calls.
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
	lastID int32
	polled int64
}

func (w *watches) add(h *Handle) error {
	for w.lastID = w.lastID%math.MaxInt32 + 1; w.byID[w.lastID] != nil; {
		w.lastID = w.lastID%math.MaxInt32 + 1
	}
	if err := w.waiter.Add(h.watch, w.lastID); err != nil {
		return fmt.Errorf("ticker: watch: %w", err)
	}
	h.watchID, w.byID[w.lastID] = w.lastID, h
	return nil
}

func (w *watches) remove(h *Handle) {
	if h.watchID != 0 {
		w.waiter.Remove(h.watchID)
		delete(w.byID, h.watchID)
	}
}

// notice queues the descriptors that the waiter found readable at the given time.
func (w *watches) notice(q *queue, at rt.Time) {
	for id := w.waiter.NextReady(); id != 0; id = w.waiter.NextReady() {
		if h := w.byID[id]; h.slot == 0 {
			h.due = int64(at)
			q.place(h, h.due)
		}
	}
}
