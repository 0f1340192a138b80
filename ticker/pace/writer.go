package pace

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

type writer struct {
	flow
	w        io.Writer
	transfer atomic.Int64 // how long the latest write to w took, until the next wait
}

// NewWriter returns a writer that passes bytes to w at p's rate, until ctx ends.
// Nothing is buffered, and w's counts and errors pass through. Several writers may
// share one pacer, and get equal shares of it. If w is itself from NewWriter, or a
// [Conn], the two act as one writer under all their pacers.
//
// A stream leaves in pieces of a millisecond's worth, and at least a byte. Pieces grow
// under a Coarse pacer, and when more than five streams in the process are moving at once;
// under a Spin, only the streams of that pacer count. No piece is over half of a Burst.
//
// If w is a datagram socket, each write leaves whole. [io.Copy] from a file or
// another stream to a UDP socket sends datagrams that fit an Ethernet packet; use
// [NewPieceWriter] to choose their size.
func NewWriter(ctx context.Context, w io.Writer, p *Pacer) io.Writer {
	return newWriter(ctx, w, p)
}

func newWriter(ctx context.Context, w io.Writer, pacers ...*Pacer) *writer {
	switch inner := w.(type) {
	case *writer:
		return &writer{flow: inner.under(ctx, pacers), w: inner.w}
	case *Conn:
		return newWriter(ctx, inner.out, pacers...)
	}
	return &writer{flow: flow{whole: isDatagram(w)}.under(ctx, pacers), w: w}
}

func (w *writer) Write(b []byte) (done int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	if len(b) == 0 || len(w.shares) == 0 {
		return w.pass(b)
	}
	if w.gate != nil {
		w.gate.oneCall.Lock()
		defer w.gate.oneCall.Unlock()
	}
	ctx, release := w.context()
	defer release()
	for done < len(b) && err == nil {
		var room [usualGroup]offer
		terms := w.terms(room[:0], w.crowd.round())
		n, errWait := w.wait(ctx, w.piece(len(b)-done, terms), terms, time.Duration(w.transfer.Swap(0)))
		if errWait != nil {
			return done, w.whyEnded(ctx)
		}
		began := w.now()
		n, err = w.pass(b[done:][:n])
		w.transfer.Store(int64(w.now().Sub(began)))
		done += n
	}
	return done, err
}

// pass writes b without waiting.
func (w *writer) pass(b []byte) (int, error) {
	n, err := w.w.Write(b)
	if n < len(b) && err == nil {
		err = io.ErrShortWrite
	}
	return n, err
}

// ReadFrom keeps io.Copy from making datagrams of the size of its buffer.
func (w *writer) ReadFrom(r io.Reader) (int64, error) {
	to := struct{ io.Writer }{w} // hides this method
	switch {
	case w.whole && isDatagram(r):
		return io.CopyBuffer(to, r, make([]byte, largestDatagram))
	case w.whole && isUDP(w.w):
		return io.CopyBuffer(cutter{to}, r, make([]byte, largestDatagram/safeDatagram*safeDatagram))
	}
	return io.Copy(to, r)
}
