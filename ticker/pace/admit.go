package pace

import (
	"context"
	"fmt"

	"github.com/takt/takt/rt"
)

// Wait blocks until n may go; n can be of any size. Without a Burst, the first call goes at once, and its
// n delays the next. With one, a call waits until n, or the whole Burst, has been saved up.
//
// If ctx ends first, Wait returns ctx.Err() within 2 ms. Its turn goes to the next caller, unless there is a Burst and a later
// turn is reserved. With a Burst, a wait that would outlast ctx fails at once, with an error that is [context.DeadlineExceeded].
func (p *Pacer) Wait(ctx context.Context, n int) error {
	_, err := p.WaitDue(ctx, n)
	return err
}

// WaitDue is Wait, and also returns when the turn was due, on the pacer's clock.
// Time that the pacer does not make up moves the later turns. To measure latency,
// use a [Load], whose turns never move.
func (p *Pacer) WaitDue(ctx context.Context, n int) (rt.Time, error) {
	if err := p.usable(); err != nil {
		return 0, err
	}
	if err := checkCall(ctx, n); err != nil {
		return 0, err
	}
	if n == 0 {
		return p.clock.Now(), nil
	}
	turn, err := group{p}.wait(ctx, request{n: int64(n)})
	return turn.due, err
}

// Wait is [Pacer.Wait] for several pacers, such as a user's, a tenant's and everyone's, in any order.
// It counts n at all of them in the moment that it goes, or at none. A pacer that is listed twice counts once.
// A caller that its own pacer holds back leaves a faster one to the others.
func Wait(ctx context.Context, n int, pacers ...*Pacer) error {
	var room [usualGroup]*Pacer
	g, err := newGroup(room[:0], pacers)
	if err != nil {
		return err
	}
	if err := checkCall(ctx, n); err != nil || n == 0 {
		return err
	}
	_, err = g.wait(ctx, request{n: int64(n)})
	return err
}

// Allow is Wait without the waiting: it reports whether n may go now, and counts them if so.
// It never goes ahead of a caller who waits, and refuses an n above the Burst, if there is one.
// A caller that only polls needs a Burst, or it loses the time between its calls.
func (p *Pacer) Allow(n int) (bool, error) {
	if err := p.usable(); err != nil {
		return false, err
	}
	if n <= 0 {
		return n == 0, checkCount(n)
	}
	now := p.lockNow()
	allowed := !p.paused && p.line == nil && p.ledger.fits(int64(n)) && p.ledger.isDue(now, int64(n))
	if allowed {
		p.admit(now, int64(n))
	}
	p.mu.Unlock()
	return allowed, nil
}

// Allow is [Pacer.Allow] for several pacers. It counts n at all of them, or at none. A pacer that is listed twice counts once.
func Allow(n int, pacers ...*Pacer) (bool, error) {
	var room [usualGroup]*Pacer
	g, err := newGroup(room[:0], pacers)
	if err != nil {
		return false, err
	}
	if n <= 0 {
		return n == 0, checkCount(n)
	}
	g.lock()
	defer g.unlock()
	for _, p := range g {
		if !p.ledger.fits(int64(n)) {
			return false, nil
		}
	}
	_, allowed := g.try(request{n: int64(n)})
	return allowed, nil
}

func checkCount(n int) error {
	if n < 0 {
		return fmt.Errorf("pace: the count %d is negative", n)
	}
	return nil
}

func checkCall(ctx context.Context, n int) error {
	if err := checkCount(n); err != nil {
		return err
	}
	return ctx.Err()
}

// The methods below need p.mu.

// arrive ends the callers' absence, if there is one.
func (p *Pacer) arrive(now int64, r request) {
	if p.line == nil {
		p.ledger.arrive(now, r)
	}
}

// isFree reports whether a caller who has just come may go with r.
func (p *Pacer) isFree(now int64, r request) bool {
	p.arrive(now, r)
	return !p.paused && p.line == nil && p.ledger.isDue(now, r.n)
}

// admit is arrive and take in one, for a count that is no piece, while nobody waits.
func (p *Pacer) admit(now, n int64) {
	p.piece = false
	p.ledger.admit(now, n)
}

// take counts a request, and returns when all before it was paid for.
func (p *Pacer) take(now int64, r request) (paid int64) {
	p.piece = r.isPiece()
	return p.ledger.take(now, r.n)
}
