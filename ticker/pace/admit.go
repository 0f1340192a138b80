package pace

import (
	"context"
	"fmt"

	"github.com/takt/takt/rt"
)

// Wait blocks until the pacer lets a count of n go; n can be of any size. Without a Burst, the first call returns at once, and
// each call's n delays the next call. With a Burst, a call waits until the bucket holds n tokens, or is full.
//
// If ctx ends first, Wait returns ctx.Err() within 2 ms. The next caller then gets the turn, unless
// there is a Burst and a later turn is reserved. With a Burst, a wait that would outlast the deadline of
// ctx fails at once, with an error that wraps [context.DeadlineExceeded].
func (p *Pacer) Wait(ctx context.Context, n int) error {
	_, err := p.WaitDue(ctx, n)
	return err
}

// WaitDue is like Wait, and also returns the time at which the call was due, on the pacer's clock. When the pacer loses time and
// does not make it up, all later due times move. To measure latency, use a [Load], whose due times never move.
func (p *Pacer) WaitDue(ctx context.Context, n int) (rt.Time, error) {
	if err := p.checkValid(); err != nil {
		return 0, err
	}
	if err := checkCall(ctx, n); err != nil {
		return 0, err
	}
	if n == 0 {
		return p.clock.Now(), nil
	}
	turn, err := pacerSet{p}.wait(ctx, request{n: int64(n)})
	return turn.due, err
}

// Wait is [Pacer.Wait] for several pacers, such as a user's, a tenant's and a global one, in any order. Either n is counted at
// every pacer, at the moment that the call goes, or it is counted at none. A pacer that is listed twice counts once. While a slow
// pacer delays the call, the faster pacers go on serving other callers.
func Wait(ctx context.Context, n int, pacers ...*Pacer) error {
	var buf [maxStackPacers]*Pacer
	set, err := newPacerSet(buf[:0], pacers)
	if err != nil {
		return err
	}
	if err := checkCall(ctx, n); err != nil || n == 0 {
		return err
	}
	_, err = set.wait(ctx, request{n: int64(n)})
	return err
}

// Allow reports whether a count of n may go now, and counts it if so. It never blocks. It returns false while another
// caller waits, and if the pacer has a Burst and n is above it. If you use only Allow, set a Burst: otherwise the time
// between your calls is lost.
func (p *Pacer) Allow(n int) (bool, error) {
	if err := p.checkValid(); err != nil {
		return false, err
	}
	if n <= 0 {
		return n == 0, checkCount(n)
	}
	now := p.lockNow()
	allowed := !p.paused && p.waiters == nil && p.bucket.fits(int64(n)) && p.bucket.isDue(now, int64(n))
	if allowed {
		p.admit(now, int64(n))
	}
	p.mu.Unlock()
	return allowed, nil
}

// Allow is [Pacer.Allow] for several pacers. It counts n at all of them, or at none. A pacer that is listed twice counts once.
func Allow(n int, pacers ...*Pacer) (bool, error) {
	var buf [maxStackPacers]*Pacer
	set, err := newPacerSet(buf[:0], pacers)
	if err != nil {
		return false, err
	}
	if n <= 0 {
		return n == 0, checkCount(n)
	}
	set.lock()
	defer set.unlock()
	for _, p := range set {
		if !p.bucket.fits(int64(n)) {
			return false, nil
		}
	}
	_, allowed := set.try(request{n: int64(n)})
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

// arrive tells the bucket that a caller has come with r, which ends the pacer's idle time. It does nothing if other callers are
// waiting, since the pacer is not idle then.
func (p *Pacer) arrive(now int64, r request) {
	if p.waiters == nil {
		p.bucket.arrive(now, r)
	}
}

// mayGoNow records the arrival of a caller with r, and reports whether that caller may go without waiting.
func (p *Pacer) mayGoNow(now int64, r request) bool {
	p.arrive(now, r)
	return !p.paused && p.waiters == nil && p.bucket.isDue(now, r.n)
}

// admit does the work of arrive and then take, for a count n that is not a piece of a [flow]. The wait queue must be empty.
func (p *Pacer) admit(now, n int64) {
	p.lastWasPiece = false
	p.bucket.admit(now, n)
}

// take counts r as a new turn. It returns the time at which the turns before r are paid for: see [tokenBucket].
func (p *Pacer) take(now int64, r request) (paidUntil int64) {
	p.lastWasPiece = r.isPiece()
	return p.bucket.take(now, r.n)
}
