package pace

import (
	"context"
	"net"
	"os"
	"sync"
	"time"
)

// A gate ends the waits in one direction of a connection, at its deadline or when it closes.
type gate struct {
	oneCall sync.Mutex // lets in one Read or Write at a time, as a socket does, so that their pieces stay in order

	mu     sync.Mutex
	ctx    context.Context
	end    context.CancelCauseFunc
	timer  *time.Timer // for the deadline, or nil
	closed bool
}

func newGate() *gate {
	g := &gate{}
	g.open()
	return g
}

func (g *gate) open() {
	g.ctx, g.end = context.WithCancelCause(context.Background())
}

// context returns a context whose cause is os.ErrDeadlineExceeded or net.ErrClosed.
func (g *gate) context() context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ctx
}

// reset takes the deadline away. Waits that it has not ended go on.
func (g *gate) reset() {
	if g.timer != nil {
		g.timer.Stop()
		g.timer = nil
	}
	if g.ctx.Err() != nil {
		g.open()
	}
}

func (g *gate) setDeadline(t time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return
	}
	g.reset()
	if t.IsZero() {
		return
	}
	left := time.Until(t)
	if left <= 0 {
		g.end(os.ErrDeadlineExceeded)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(left, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.timer == timer { // else the deadline was moved just now
			g.end(os.ErrDeadlineExceeded)
		}
	})
	g.timer = timer
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reset()
	g.closed = true
	g.end(net.ErrClosed)
}
