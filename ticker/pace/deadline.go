package pace

import (
	"context"
	"net"
	"os"
	"sync"
	"time"
)

// A connDeadline is the deadline of one direction of a Conn. When the deadline passes or the connection closes, the connDeadline
// cancels a context, which ends the waits for pacers in that direction.
type connDeadline struct {
	callMu sync.Mutex // admits one Read or Write at a time, as a socket does, so that their pieces stay in order

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer // cancels ctx at the deadline; nil if no deadline is pending
	closed bool
}

func newConnDeadline() *connDeadline {
	d := &connDeadline{}
	d.newContext()
	return d
}

func (d *connDeadline) newContext() {
	d.ctx, d.cancel = context.WithCancelCause(context.Background())
}

// context returns the context for a wait. Once the context ends, its cause is os.ErrDeadlineExceeded or net.ErrClosed.
func (d *connDeadline) context() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ctx
}

// reset removes the deadline, and replaces the context if it has ended. Waits on a context that has not ended go
// on. The caller holds d.mu.
func (d *connDeadline) reset() {
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
	if d.ctx.Err() != nil {
		d.newContext()
	}
}

// set moves the deadline to t. The zero time means no deadline.
func (d *connDeadline) set(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	d.reset()
	if t.IsZero() {
		return
	}
	left := time.Until(t)
	if left <= 0 {
		d.cancel(os.ErrDeadlineExceeded)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(left, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.timer == timer { // else the deadline was moved just now
			d.cancel(os.ErrDeadlineExceeded)
		}
	})
	d.timer = timer
}

// close ends all current and future waits with net.ErrClosed.
func (d *connDeadline) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reset()
	d.closed = true
	d.cancel(net.ErrClosed)
}
