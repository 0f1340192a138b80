package pace

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// In each round every flow moves one piece: a round's worth of its smallest share.
// The pieces on a pacer thus add up to a round at most, and a slow flow is through
// the line of a common pacer before its own pacer is due again.
const (
	shortestRound = time.Millisecond
	roundPerFlow  = 200 * time.Microsecond // holds the process to about 5,000 small pieces a second
	longestRound  = time.Second            // so that no peer takes a connection for dead
	cheapPiece    = 16 << 10               // bytes; a larger piece saves little more CPU
)

// busyFlows counts the flows in the process that have bytes to move.
var busyFlows atomic.Int64

// currentRound returns how long a round lasts.
func currentRound() time.Duration {
	return min(max(time.Duration(busyFlows.Load())*roundPerFlow, shortestRound), longestRound)
}

// A flow is bytes going one way, under any number of pacers.
type flow struct {
	shares []*share          // the slowest pacer first, so that no turn at a common one is wasted
	ctxs   []context.Context // the flow ends with any of them
	gate   *gate             // nil, unless it is a connection's
	whole  bool              // each write or read is a datagram
	err    error             // what is wrong with the pacers
}

// under returns a flow that obeys ctx and pacers, besides all that f does.
func (f flow) under(ctx context.Context, pacers []*Pacer) flow {
	for _, p := range pacers {
		if err := p.usable(); err != nil {
			f.err = err
			return f
		}
	}
	sameEnd := func(other context.Context) bool { return other.Done() == ctx.Done() }
	if ctx.Done() != nil && !slices.ContainsFunc(f.ctxs, sameEnd) {
		f.ctxs = append(slices.Clip(f.ctxs), ctx)
	}
	f.shares = slices.Clone(f.shares)
	for _, p := range pacers {
		if !slices.ContainsFunc(f.shares, func(s *share) bool { return s.pacer == p }) {
			f.shares = append(f.shares, &share{pacer: p})
		}
	}
	slices.SortStableFunc(f.shares, func(a, b *share) int {
		return cmp.Compare(perSecond(a.pacer.Rate()), perSecond(b.pacer.Rate()))
	})
	return f
}

// context returns a context that ends with the flow, and a function to release it.
func (f *flow) context() (context.Context, func()) {
	ctx := context.Background()
	others := f.ctxs
	if f.gate != nil {
		ctx = f.gate.context()
	} else if len(others) > 0 {
		ctx = others[0]
		others = others[1:]
	}
	if len(others) == 0 {
		return ctx, func() {}
	}
	return joinContexts(ctx, others)
}

// joinContexts returns a context that ends with first or with any of the others.
func joinContexts(first context.Context, others []context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(first)
	var stops []func() bool
	for _, other := range others {
		if other.Err() != nil {
			cancel()
		}
		stops = append(stops, context.AfterFunc(other, cancel))
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// whyEnded returns the error for ctx, which came from f.context and has ended.
func (f *flow) whyEnded(ctx context.Context) error {
	for _, given := range f.ctxs {
		if err := given.Err(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// count adds the flow to the busy ones, or takes it out.
func (f *flow) count(change int64) {
	busyFlows.Add(change)
	for _, s := range f.shares {
		s.pacer.flows.Add(change)
	}
}

// smallest returns the share that limits the flow, and the size of its turns.
func (f *flow) smallest() (smallest *share, limit int) {
	round := currentRound()
	limit = math.MaxInt
	for _, s := range f.shares {
		size := s.size(s.pacer.Rate(), round)
		if size <= limit {
			limit = size
			smallest = s
		}
	}
	return smallest, limit
}

// piece returns how much of n bytes to move next.
func (f *flow) piece(n int) int {
	if f.whole || n <= 1 {
		return n
	}
	smallest, limit := f.smallest()
	if smallest.shared() { // turns are fair only if each is used to the full
		return min(n, cmp.Or(smallest.restOfTurn(), limit))
	}
	pieces := (n-1)/limit + 1 // of even size
	return (n-1)/pieces + 1
}

// continueTurn counts n bytes at every pacer, if the last turn at the smallest share covers them.
func (f *flow) continueTurn(n int) bool {
	if !slices.ContainsFunc(f.shares, (*share).shared) {
		return false
	}
	smallest, _ := f.smallest()
	if n > smallest.restOfTurn() {
		return false
	}
	for _, s := range f.shares {
		s.charge(n)
	}
	return true
}

// wait blocks until every pacer lets n bytes go, or ctx ends.
func (f *flow) wait(ctx context.Context, n int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if f.continueTurn(n) {
		return nil
	}
	coarse := !f.whole && currentRound() > shortestRound // a crowd gains little from exact wake-ups, and pays much
	for _, s := range f.shares {
		if s.shared() && n <= s.restOfTurn() {
			s.charge(n)
		} else if err := s.wait(ctx, n, coarse); err != nil {
			return err
		}
	}
	return nil
}
