package pace

import (
	"cmp"
	"context"
	"io"
)

// A reader is the paced reader that NewReader returns, and the reading side of a Conn. It first reads a piece from source, and
// then waits until the pacers let those bytes go.
type reader struct {
	flow
	source *pushbackReader
}

// NewReader returns a reader that reads from r at p's rate. Its reads are split into pieces, several readers can share a pacer,
// and readers can wrap each other, all as [NewWriter] describes. When ctx ends, Read returns at once the bytes that it has already
// read from r, with ctx's error.
func NewReader(ctx context.Context, r io.Reader, p *Pacer) io.Reader {
	return newReader(ctx, r, p)
}

// newReader returns a reader that paces r. If r is already paced, the result reads from r's source, under r's pacers as well.
func newReader(ctx context.Context, r io.Reader, pacers ...*Pacer) *reader {
	switch inner := r.(type) {
	case *reader:
		return &reader{flow: inner.with(ctx, pacers), source: inner.source}
	case *Conn:
		return newReader(ctx, inner.in, pacers...)
	}
	datagrams := isDatagram(r)
	return &reader{flow: flow{datagrams: datagrams}.with(ctx, pacers), source: &pushbackReader{r: r, datagrams: datagrams}}
}

func (r *reader) Read(b []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.deadline != nil {
		r.deadline.callMu.Lock()
		defer r.deadline.callMu.Unlock()
	}
	if len(r.shares) == 0 {
		return r.source.read(b)
	}
	ctx, release := r.context()
	defer release()
	if ctx.Err() != nil {
		return r.readAfterEnd(ctx, b)
	}
	var buf [maxStackPacers]shareState
	interval := r.counter.interval()
	size := r.nextPieceSize(len(b), r.state(buf[:0], interval))
	began := r.now()
	n, err := r.source.read(b[:size])
	if n <= 0 {
		return n, err
	}
	counted, errWait := r.wait(ctx, n, r.state(buf[:0], interval), r.now().Sub(began))
	if counted == n {
		return n, err
	}
	r.source.unread(b[counted:n], err)
	if errWait != nil {
		return r.readAfterEnd(ctx, b)
	}
	return counted, nil
}

// readAfterEnd is Read once ctx has ended. A connection's deadline can be moved, so on a connection the pushed-back
// bytes stay for a later Read. Any other end is final, so readAfterEnd returns those bytes now.
func (r *reader) readAfterEnd(ctx context.Context, b []byte) (int, error) {
	errEnd := r.endError(ctx)
	if r.deadline != nil && isDeadlineOrClose(errEnd) {
		return 0, errEnd
	}
	n, more, err := r.source.readPushedBack(b)
	if more {
		return n, nil
	}
	return n, cmp.Or(err, errEnd)
}
