package pace

import (
	"cmp"
	"context"
	"io"
)

type reader struct {
	flow
	source *source
}

// NewReader returns a reader that yields r's bytes at p's rate. It cuts pieces,
// shares a pacer and nests as [NewWriter] does. When ctx ends, it yields at once
// what it has already taken from r, with the error.
func NewReader(ctx context.Context, r io.Reader, p *Pacer) io.Reader {
	return newReader(ctx, r, p)
}

func newReader(ctx context.Context, r io.Reader, pacers ...*Pacer) *reader {
	switch inner := r.(type) {
	case *reader:
		return &reader{flow: inner.under(ctx, pacers), source: inner.source}
	case *Conn:
		return newReader(ctx, inner.in, pacers...)
	}
	whole := isDatagram(r)
	return &reader{flow: flow{whole: whole}.under(ctx, pacers), source: &source{r: r, whole: whole}}
}

func (r *reader) Read(b []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.gate != nil {
		r.gate.oneCall.Lock()
		defer r.gate.oneCall.Unlock()
	}
	if len(r.shares) == 0 {
		return r.source.read(b)
	}
	ctx, release := r.context()
	defer release()
	if ctx.Err() != nil {
		return r.end(ctx, b)
	}
	var room [usualGroup]offer
	round := r.crowd.round()
	size := r.piece(len(b), r.terms(room[:0], round))
	began := r.now()
	n, err := r.source.read(b[:size])
	if n <= 0 {
		return n, err
	}
	counted, errWait := r.wait(ctx, n, r.terms(room[:0], round), r.now().Sub(began))
	if counted == n {
		return n, err
	}
	r.source.unread(b[counted:n], err)
	if errWait != nil {
		return r.end(ctx, b)
	}
	return counted, nil
}

// end is the result of a Read whose context has ended. A connection's deadline can be moved, so there
// the bytes that were put back stay for a later Read. Any other end is final, and they go now.
func (r *reader) end(ctx context.Context, b []byte) (int, error) {
	why := r.whyEnded(ctx)
	if r.gate != nil && endedByGate(why) {
		return 0, why
	}
	n, more, err := r.source.reread(b)
	if more {
		return n, nil
	}
	return n, cmp.Or(err, why)
}
