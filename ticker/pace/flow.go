package pace

import (
	"context"
	"slices"

	"github.com/takt/takt/rt"
)

// A flow paces one direction of a byte stream, under any number of pacers. It is the code that a paced reader and a paced writer
// have in common; other files call it a (paced) stream. It is unrelated to a Queue's [Stream].
//
// A flow moves its bytes in pieces. A piece is the bytes of one underlying read or write. The flow chooses the size of each piece,
// and waits for the pacers to let the piece go: see flow_pieces.go.
type flow struct {
	shares    []*share          // one share for each pacer, in the order of a pacerSet
	counter   *streamCounter    // gives the interval between pieces; nil on a simulated clock, or without pacers
	ctxs      []context.Context // the users' contexts; the flow ends when any of them ends
	deadline  *connDeadline     // nil unless the flow belongs to a Conn
	datagrams bool              // each write or read is a datagram, and is never split
	err       error             // the error of an invalid pacer, which every Read or Write returns
}

// with returns a copy of f that also ends with ctx, and is also paced by pacers.
func (f flow) with(ctx context.Context, pacers []*Pacer) flow {
	var current pacerSet
	for _, s := range f.shares {
		current = append(current, s.pacer)
	}
	all, err := newPacerSet(current, pacers)
	if err != nil {
		f.err = err
		return f
	}
	f.shares = nil
	for _, p := range all {
		f.shares = append(f.shares, &share{pacer: p})
		f.counter = streamCounterFor(p)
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
	if f.deadline != nil {
		ctx = f.deadline.context()
	} else if len(others) > 0 {
		ctx = others[0]
		others = others[1:]
	}
	if len(others) == 0 {
		return ctx, func() {}
	}
	return joinContexts(ctx, others)
}

// joinContexts returns a context that ends when first or any of the others ends, and a function to release that context.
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

// endError returns the error to report for ctx, which came from f.context and has ended.
func (f *flow) endError(ctx context.Context) error {
	for _, userCtx := range f.ctxs {
		if err := userCtx.Err(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// now reads the clock of f's first pacer. f must have at least one pacer.
func (f *flow) now() rt.Time { return f.shares[0].pacer.clock.Now() }
