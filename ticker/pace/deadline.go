package pace

import (
	"context"
	"net"
	"os"
	"sync"
	"time"
)

// A connDeadline ends the waits for pacers in one direction of a connection, when the deadline passes
// or the connection closes. It does so by cancelling a context.
type connDeadline struct {
	callMu sync.Mutex // admits one Read or Write at a time, as a socket does, so that their pieces stay in order

	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer // for the deadline, or nil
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

// reset removes the deadline. Waits that the deadline has not yet ended go on.
func (d *connDeadline) reset() {
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
	if d.ctx.Err() != nil {
		d.newContext()
	}
}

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

func (d *connDeadline) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reset()
	d.closed = true
	d.cancel(net.ErrClosed)
}
