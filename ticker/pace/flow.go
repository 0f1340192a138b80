package pace

import (
	"context"
	"slices"

	"github.com/takt/takt/rt"
)

// A flow is bytes going one way, under any number of pacers.
type flow struct {
	shares []*share          // in the order of a group
	crowd  *crowd            // may be nil
	ctxs   []context.Context // the flow ends with any of them
	gate   *gate             // nil, unless it is a connection's
	whole  bool              // each write or read is a datagram
	err    error             // what is wrong with the pacers
}

// under returns a flow that obeys ctx and pacers, besides all that f does.
func (f flow) under(ctx context.Context, pacers []*Pacer) flow {
	var had group
	for _, s := range f.shares {
		had = append(had, s.pacer)
	}
	all, err := newGroup(had, pacers)
	if err != nil {
		f.err = err
		return f
	}
	f.shares = nil
	for _, p := range all {
		f.shares = append(f.shares, &share{pacer: p})
		f.crowd = crowdOf(p)
	}
	sameEnd := func(other context.Context) bool { return other.Done() == ctx.Done() }
	if ctx.Done() != nil && !slices.ContainsFunc(f.ctxs, sameEnd) {
		f.ctxs = append(slices.Clip(f.ctxs), ctx)
	}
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

// now reads the clock of one of the flow's pacers. It must have some.
func (f *flow) now() rt.Time { return f.shares[0].pacer.clock.Now() }
