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

// This file has the calls that say when something may go, and leave the waiting to the caller.

var errPaused = errors.New("pace: the pacer is paused, so it cannot tell when anything may go")

// Reserve counts n now, and returns how long to wait before they go, behind those who wait here. It never
// blocks. For what must go at once and still count, ignore the delay. [Pacer.Refund] takes a reservation back.
//
// If n is above the Burst or the pacer is paused, it counts nothing, and returns the longest Duration and an error.
func (p *Pacer) Reserve(n int) (time.Duration, error) {
	if err := p.usable(); err != nil {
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

// Delay returns what Reserve would, and counts nothing. So it is 0 only if Allow would let n go,
// and it is the longest Duration if n is above the Burst or the pacer is paused.
func (p *Pacer) Delay(n int) time.Duration {
	if p.usable() != nil || n <= 0 {
		return 0
	}
	now := p.lockNow()
	defer p.mu.Unlock()
	if p.paused || !p.ledger.fits(int64(n)) {
		return never
	}
	return p.delay(now, int64(n))
}

// Tokens returns how much could go now, once those who wait have gone. It is negative while more has been
// counted than the rate has paid for. Without a Burst, a call of any size goes at 0, and Unlimited gives +Inf.
// While the pacer is paused, it is 0 at most.
func (p *Pacer) Tokens() float64 {
	if p.usable() != nil {
		return 0
	}
	now := p.lockNow()
	defer p.mu.Unlock()
	l := p.ledgerAt(now)
	tokens := l.tokens(now) - float64(p.line.queued())
	switch {
	case p.paused:
		return min(tokens, 0)
	case l.rate == Unlimited && l.burst == 0:
		return math.Inf(1)
	}
	return tokens
}

// The methods below need p.mu.

func (p *Pacer) reserve(now, n int64) (time.Duration, error) {
	switch {
	case p.paused:
		return never, errPaused
	case !p.ledger.fits(n):
		return never, fmt.Errorf("pace: the count %d is above the burst of %d", n, p.ledger.burst)
	}
	delay := p.delay(now, n)
	if p.line == nil {
		p.admit(now, n)
	} else {
		p.line.reserve(n)
	}
	return delay, nil
}

// delay returns how long a caller who comes now has to wait for n, leaving a pause aside.
func (p *Pacer) delay(now, n int64) time.Duration {
	var due int64
	switch {
	case p.ledger.rate == Unlimited:
		return 0
	case p.line != nil:
		l := p.ledgerAt(now)
		due = max(l.due(p.line.queued(), n), grid.Add(now, 1)) // even those who are due have yet to go
	case p.ledger.isDue(now, n):
		return 0
	default:
		due = p.ledger.due(0, n)
	}
	if due == grid.Never {
		return never
	}
	return time.Duration(grid.Sub(due, now))
}

// ledgerAt returns a copy of the ledger, without the time that a caller who came now would find given up.
func (p *Pacer) ledgerAt(now int64) ledger {
	l := p.ledger
	if p.line == nil {
		l.arrive(now, request{})
	}
	l.giveUp(now, l.maxOwed(), 0)
	return l
}

// countReservations counts those reservations that nobody in the line is ahead of any more.
func (p *Pacer) countReservations() {
	l := p.line
	ready := 0
	for _, r := range l.reservations {
		if l.Len() > 0 && l.places[0].waiter.number <= r.behind {
			break
		}
		l.total -= r.n
		p.piece = false
		p.ledger.take(p.now(), r.n)
		ready++
	}
	l.reservations = slices.Delete(l.reservations, 0, ready)
}

// A reservation was made while callers were waiting. It is counted once they have left, so that it does not delay them.
type reservation struct {
	n      int64
	behind int64 // the number of the last of those callers
}

func (l *line) reserve(n int64) {
	last := len(l.reservations) - 1
	if last < 0 || l.reservations[last].behind != l.newest {
		l.reservations = append(l.reservations, reservation{behind: l.newest})
		last++
	}
	l.addTo(&l.reservations[last], n)
}

func (l *line) addTo(r *reservation, n int64) {
	n = min(n, math.MaxInt64-r.n)
	r.n += n
	l.total += n
}

// forfeit leaves unused the turn of a waiter who has not gone, if a reservation is behind it.
// That reservation keeps the time that it was given, so later callers must not move up to it. It is only for callers who
// fail at once if they would outlast their deadline. Others could time out for ever, behind each other's unused turns.
func (l *line) forfeit(at *place) {
	i, _ := slices.BinarySearchFunc(l.reservations, at.waiter.number, func(r reservation, number int64) int {
		return cmp.Compare(r.behind, number)
	})
	if i < len(l.reservations) {
		l.addTo(&l.reservations[i], at.counted)
	}
}

// unreserve takes up to n from the reservations, newest first, and returns the rest.
func (l *line) unreserve(n int64) (rest int64) {
	for l != nil && n > 0 && len(l.reservations) > 0 {
		last := len(l.reservations) - 1
		r := &l.reservations[last]
		taken := min(n, r.n)
		r.n -= taken
		l.total -= taken
		n -= taken
		if r.n == 0 {
			l.reservations = l.reservations[:last]
		}
	}
	return n
}
