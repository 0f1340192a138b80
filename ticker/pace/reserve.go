package pace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/takt/takt/internal/grid"
)

// This file has the methods that say when a count may go, and leave the waiting to the caller.

var errPaused = errors.New("pace: the pacer is paused, so it cannot tell when anything may go")

// Reserve counts n now, behind any callers that are waiting, and returns how long the caller should wait before it sends. It never
// blocks. For data that must go at once and still be counted, ignore the delay. [Pacer.Refund] cancels a reservation.
//
// If n is above the Burst or the pacer is paused, Reserve counts nothing, and returns the longest Duration and an error.
func (p *Pacer) Reserve(n int) (time.Duration, error) {
	if err := p.checkValid(); err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, checkCount(n)
	}
	now := p.lockNow()
	delay, err := p.reserve(now, int64(n))
	p.mu.Unlock()
	return delay, err
}

// Delay returns the delay that Reserve(n) would return, and counts nothing. The delay is 0 only if Allow(n) would
// return true. It is the longest Duration if n is above the Burst or the pacer is paused.
func (p *Pacer) Delay(n int) time.Duration {
	if p.checkValid() != nil || n <= 0 {
		return 0
	}
	now := p.lockNow()
	defer p.mu.Unlock()
	if p.paused || !p.bucket.fits(int64(n)) {
		return never
	}
	return p.delay(now, int64(n))
}

// Tokens returns the count that could go now, less the counts of the callers that are waiting. It is negative while more has been
// counted than the rate has allowed so far. Without a Burst, a call of any size goes once Tokens reaches 0, and Tokens returns
// +Inf at the rate Unlimited. While the pacer is paused, Tokens returns at most 0.
func (p *Pacer) Tokens() float64 {
	if p.checkValid() != nil {
		return 0
	}
	now := p.lockNow()
	defer p.mu.Unlock()
	b := p.bucketAt(now)
	tokens := b.tokens(now) - float64(p.waiters.queued())
	switch {
	case p.paused:
		return min(tokens, 0)
	case b.rate == Unlimited && b.burst == 0:
		return math.Inf(1)
	}
	return tokens
}

// The methods below need p.mu.

func (p *Pacer) reserve(now, n int64) (time.Duration, error) {
	switch {
	case p.paused:
		return never, errPaused
	case !p.bucket.fits(n):
		return never, fmt.Errorf("pace: the count %d is above the burst of %d", n, p.bucket.burst)
	}
	delay := p.delay(now, n)
	if p.waiters == nil {
		p.admit(now, n)
	} else {
		p.waiters.reserve(n)
	}
	return delay, nil
}

// delay returns how long a call for n that arrives at now has to wait. It ignores a pause.
func (p *Pacer) delay(now, n int64) time.Duration {
	var due int64
	switch {
	case p.bucket.rate == Unlimited:
		return 0
	case p.waiters != nil:
		b := p.bucketAt(now)
		due = max(b.due(p.waiters.queued(), n), grid.Add(now, 1)) // even waiters that are due have yet to go
	case p.bucket.isDue(now, n):
		return 0
	default:
		due = p.bucket.due(0, n)
	}
	if due == grid.Never {
		return never
	}
	return time.Duration(grid.Sub(due, now))
}

// bucketAt returns a copy of the bucket in the state in which a caller would find it at now. The copy has dropped the lag that is
// not made up: see makeup.go.
func (p *Pacer) bucketAt(now int64) tokenBucket {
	b := p.bucket
	if p.waiters == nil {
		b.arrive(now, request{})
	}
	b.dropLag(now, b.maxLag(), 0)
	return b
}

// countReservations moves to the bucket the reservations that no longer have a waiter ahead of them.
func (p *Pacer) countReservations() {
	q := p.waiters
	ready := 0
	for _, r := range q.reservations {
		if q.Len() > 0 && q.entries[0].waiter.seq <= r.afterSeq {
			break
		}
		q.total -= r.n
		p.lastWasPiece = false
		p.bucket.take(p.now(), r.n)
		ready++
	}
	q.reservations = slices.Delete(q.reservations, 0, ready)
}

// A reservation is a count that Reserve accepted while callers were waiting. It enters the bucket once
// those callers have left the queue, so that it does not delay them.
type reservation struct {
	n        int64
	afterSeq int64 // the waiter.seq of the last of those callers
}

// reserve adds a reservation of n behind all the current waiters.
func (q *waitQueue) reserve(n int64) {
	last := len(q.reservations) - 1
	if last < 0 || q.reservations[last].afterSeq != q.maxSeq {
		q.reservations = append(q.reservations, reservation{afterSeq: q.maxSeq})
		last++
	}
	q.addTo(&q.reservations[last], n)
}

// addTo adds n to the reservation r and to the queue's total. r.n saturates instead of overflowing.
func (q *waitQueue) addTo(r *reservation, n int64) {
	n = min(n, math.MaxInt64-r.n)
	r.n += n
	q.total += n
}

// forfeitTurn is called when e's waiter leaves the queue without going. If there is a reservation behind that waiter, forfeitTurn
// adds the waiter's count to the reservation, so that the waiter's turn stays unused. Reserve has already told its caller when to
// send, so later callers must not move up to that time.
//
// forfeitTurn is only for callers that fail at once if their wait would outlast their deadline. Other callers could keep timing
// out for ever, each behind the unused turns of the others.
func (q *waitQueue) forfeitTurn(e *waitEntry) {
	i, _ := slices.BinarySearchFunc(q.reservations, e.waiter.seq, func(r reservation, seq int64) int {
		return cmp.Compare(r.afterSeq, seq)
	})
	if i < len(q.reservations) {
		q.addTo(&q.reservations[i], e.n)
	}
}

// unreserve subtracts up to n from the reservations, newest first. It returns the part of n that the reservations did not cover.
func (q *waitQueue) unreserve(n int64) (rest int64) {
	for q != nil && n > 0 && len(q.reservations) > 0 {
		last := len(q.reservations) - 1
		r := &q.reservations[last]
		taken := min(n, r.n)
		r.n -= taken
		q.total -= taken
		n -= taken
		if r.n == 0 {
			q.reservations = q.reservations[:last]
		}
	}
	return n
}
