package pace

import (
	"cmp"
	"context"
	"io"
	"slices"
)

type reader struct {
	flow
	r io.Reader
}

// NewReader returns a reader that yields r's bytes at p's rate. It cuts pieces,
// shares a pacer and nests as [NewWriter] does. If ctx ends during a read, its
// bytes come with the error.
func NewReader(ctx context.Context, r io.Reader, p *Pacer) io.Reader {
	return newReader(ctx, r, p)
}

func newReader(ctx context.Context, r io.Reader, pacers ...*Pacer) *reader {
	switch inner := r.(type) {
	case *reader:
		return &reader{flow: inner.under(ctx, pacers), r: inner.r}
	case *Conn:
		return newReader(ctx, inner.in, pacers...)
	}
	return &reader{flow: flow{whole: isDatagram(r)}.under(ctx, pacers), r: r}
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
		return r.fetch(b)
	}
	ctx, release := r.context()
	defer release()
	if ctx.Err() != nil {
		return 0, r.whyEnded(ctx)
	}
	var room [usualGroup]offer
	round := r.crowd.round()
	size := r.piece(len(b), r.terms(room[:0], round))
	began := r.now()
	n, err := r.fetch(b[:size])
	if n <= 0 {
		return n, err
	}
	transfer := r.now().Sub(began)
	if _, errWait := r.wait(ctx, n, r.terms(room[:0], round), transfer); errWait == nil {
		return n, err
	}
	why := r.whyEnded(ctx)
	if r.gate != nil && endedByGate(why) {
		r.gate.unread = slices.Concat(b[:n], r.gate.unread)
		return 0, why
	}
	return n, cmp.Or(err, why)
}

// fetch reads without a wait. It begins with what a deadline has kept from an earlier read.
func (r *reader) fetch(b []byte) (int, error) {
	if r.gate == nil || len(r.gate.unread) == 0 {
		return r.r.Read(b)
	}
	n := copy(b, r.gate.unread)
	r.gate.unread = r.gate.unread[n:]
	if r.whole || len(r.gate.unread) == 0 {
		r.gate.unread = nil
	}
	return n, nil
}
