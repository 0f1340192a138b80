package pace

import (
	"context"
	"io"
	"sync/atomic"
)

type reader struct {
	flow
	r    io.Reader
	owed atomic.Int64 // bytes that were handed over although their wait was cut short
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
	if len(r.shares) == 0 {
		return r.r.Read(b)
	}
	ctx, release := r.context()
	defer release()
	if ctx.Err() != nil {
		return 0, r.whyEnded(ctx)
	}
	if r.owed.Load() > 0 {
		if err := r.pay(ctx, int(r.owed.Swap(0))); err != nil {
			return 0, err
		}
	}
	r.count(+1)
	size := r.piece(len(b))
	r.count(-1) // a reader that waits for data takes no share
	n, err := r.r.Read(b[:size])
	if errWait := r.pay(ctx, n); err == nil {
		err = errWait
	}
	return n, err
}

// pay waits for n bytes that have been read.
func (r *reader) pay(ctx context.Context, n int) error {
	if n <= 0 {
		return nil
	}
	r.count(+1)
	defer r.count(-1)
	if r.wait(ctx, n) != nil {
		r.owed.Add(int64(n))
		return r.whyEnded(ctx)
	}
	return nil
}
