package pace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/takt/takt/rt"
)

// usualGroup is how many pacers a call can name without an allocation.
const usualGroup = 4

// A group is the pacers of one call. Each is in it once, and they are in the order in which to lock them.
type group []*Pacer

// newGroup appends the pacers to g.
func newGroup(g group, pacers []*Pacer) (group, error) {
	for _, p := range pacers {
		if err := p.usable(); err != nil {
			return nil, err
		}
	}
	g = append(g, pacers...)
	slices.SortFunc(g, func(a, b *Pacer) int {
		return cmp.Compare(uintptr(unsafe.Pointer(a)), uintptr(unsafe.Pointer(b))) // Go does not move what is on its heap
	})
	return slices.Compact(g), nil
}

func (g group) lock() {
	for _, p := range g {
		p.mu.Lock()
	}
}

func (g group) unlock() {
	for _, p := range g {
		p.mu.Unlock()
	}
}

// A request is what a caller asks of a group.
type request struct {
	n int64

	// The rest is only for streams.
	stream    bool
	round     time.Duration // if n is a piece, the round for which it was cut; else 0
	transfer  int64         // how long the underlying read or write took since the last turn, in nanoseconds
	continued bool          // it is the rest of an earlier turn, and goes ahead of the line
}

func (r request) isPiece() bool { return r.round > 0 }

// recut makes a piece smaller if some rate has fallen since it was cut. The group is locked.
func (r *request) recut(g group) {
	if r.isPiece() {
		for _, p := range g {
			r.n = min(r.n, int64(p.pieceSize(r.round, 1)))
		}
	}
}

// A turn is what a caller gets.
type turn struct {
	n   int64   // less than was asked only for a piece
	due rt.Time // of use only with one pacer
}

// try counts r at every pacer, if all are free. The group is locked.
func (g group) try(r request) (t turn, ok bool) {
	r.recut(g)
	times := make([]int64, 0, usualGroup)
	for _, p := range g {
		now := p.now()
		if !p.isFree(now, r) {
			return turn{}, false
		}
		times = append(times, now)
	}
	for i, p := range g {
		t.due = rt.Time(min(p.take(times[i], r), times[i]))
	}
	t.n = r.n
	return t, true
}

// wait blocks until r has been counted at every pacer, or ctx ends.
func (g group) wait(ctx context.Context, r request) (turn, error) {
	g.lock()
	t, ok := g.try(r)
	if ok {
		g.unlock()
		return t, nil
	}
	if err := g.checkDeadline(ctx, r); err != nil {
		g.unlock()
		return turn{}, err
	}
	w := newWaiter(g, r)
	defer w.release()
	return w.wait(ctx)
}

// checkDeadline reports that a pacer with a burst cannot let r go before the deadline of ctx. The group is locked.
func (g group) checkDeadline(ctx context.Context, r request) error {
	deadline, ok := ctx.Deadline()
	if !ok || r.stream { // a stream has moved something by then, and ends as its context does
		return nil
	}
	for _, p := range g {
		if p.ledger.burst == 0 || !p.keepsCallersTime() {
			continue
		}
		delay := p.delay(p.now(), r.n)
		if delay > time.Until(deadline) {
			return fmt.Errorf("pace: a wait of %v would outlast the context: %w", delay, context.DeadlineExceeded)
		}
	}
	return nil
}
